#pragma once

#include <exception>
#include <string>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "data/encoding/sample_encoder.h"
#include "data/loading/batch.h"
#include "data/loading/block_cache.h"

namespace convoy {

/// Reads and preprocesses a batch's samples on all the threads of a pool. The batch is the same for any thread count.
class BatchFiller {
 public:
  /// `data` must outlive the BatchFiller.
  BatchFiller(const Dataset& data, SampleEncoder encoder, ThreadPoolRef pool_ref);

  /// Starts a pass over the data in `order`. A sample's augmentation depends only on `draws` and its position.
  void start_pass(SampleOrder order, RandomKey draws);

  /// Fills in the samples at `batch.positions`, and may prefetch the blocks of the `upcoming` positions. Throws the
  /// Error of the first sample that cannot be read.
  void fill(Batch& batch, Range upcoming);

 private:
  /// The samples that one thread has filled in, and its failure if it had one.
  struct alignas(64) SampleCount {
    SampleChecksum checksum;
    std::exception_ptr failure;
    int64_t failed_position = 0;
  };

  void fill_stretch(Batch& batch, Range positions, Range upcoming);
  void fill_samples(Batch& batch, Range positions, SampleCount& count);
  void encode(const Sample& sample, int64_t patch, int64_t position, Batch& batch) const;

  const Dataset& data_;
  SampleEncoder encoder_;
  ThreadPoolRef pool_ref_;
  BlockCache cache_;
  bool has_lone_samples_;  // whether some block holds only one sample
  SampleOrder order_;
  RandomKey draws_;
  std::vector<SampleCount> counts_;
};

}  // namespace convoy
