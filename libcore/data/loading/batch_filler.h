#pragma once

#include <exception>
#include <string>
#include <vector>

#include "base/parallel/thread_pool_ref.h"
#include "data/encoding/sample_encoder.h"
#include "data/loading/block_window.h"
#include "data/loading/sample_ledger.h"

namespace convoy {

/// Consecutive samples of an epoch, ready for a network.
struct Batch {
  Range positions;
  std::vector<float> inputs;
  std::vector<Entries> entries;       ///< in place of those, if the encoder gives them
  std::vector<float> targets;         ///< scaled
  std::vector<double> plain_targets;  ///< as stored
  std::vector<int64_t> sources;
  std::vector<std::string> ids;  ///< each empty if the sample's row is its name
  SampleLedger ledger;
};

/// Reads and preprocesses the samples of a batch on all of a crew's threads. The batch does not depend on their number.
class BatchFiller {
 public:
  /// `data` must outlive it.
  BatchFiller(const Dataset& data, SampleEncoder encoder, ThreadPoolRef pool_ref);

  /// One with room for so many samples.
  Batch make_batch(int64_t samples) const;

  /// A sample is augmented as `draws` and its position decide.
  void start_pass(SampleOrder order, RandomKey draws);

  /// Fills in the samples at the batch's positions, and asks the system to fetch the `upcoming` ones.
  /// Throws the Error of the first sample that cannot be read.
  void fill(Batch& batch, Range upcoming);

 private:
  /// What one member of the crew has done.
  struct alignas(64) SampleCount {
    SampleLedger ledger;
    std::exception_ptr failure;
    int64_t failed_position = 0;
  };

  /// `positions` lie in the window that is open.
  void fill_stretch(Batch& batch, Range positions, Range upcoming);
  void fill_samples(Batch& batch, Range positions, SampleCount& count);
  void encode(const Sample& sample, int64_t position, Batch& batch) const;

  const Dataset& data_;
  SampleEncoder encoder_;
  ThreadPoolRef pool_ref_;
  BlockWindow window_;
  bool has_lone_samples_;  // that are blocks of their own
  SampleOrder order_;
  RandomKey draws_;
  std::vector<SampleCount> counts_;
};

}  // namespace convoy
