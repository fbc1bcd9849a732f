#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <unordered_map>
#include <vector>

#include "base/team.h"
#include "data/dataset.h"
#include "data/sample_encoder.h"
#include "data/sample_ledger.h"

namespace convoy {

/// Consecutive samples of an epoch, ready for a network.
struct Batch {
  Range positions;
  std::vector<float> inputs;
  std::vector<float> targets;        ///< scaled
  std::vector<float> plain_targets;  ///< as stored
  std::vector<int64_t> sources;
  std::vector<std::string> ids;  ///< each empty if the sample's row is its name
  SampleLedger ledger;
};

/// Reads and preprocesses batches on a thread of its own, ahead of their use, in a bounded amount of memory.
/// Costly inputs, such as photos, are shared out among further threads, which sleep while the batches are ahead.
class Loader {
 public:
  /// The positions of each batch of a pass, given its number. It is called on the loader's thread.
  using Positions = std::function<Range(int64_t)>;

  /// `data` must outlive the loader. No batch may have more than `largest_batch` samples.
  Loader(const Dataset& data, SampleEncoder encoder, int64_t largest_batch);
  ~Loader() { stop(); }
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;

  /// The most that such a loader holds, in batches and in blocks.
  static int64_t memory_bytes(const Dataset& data, const SampleEncoder& encoder, int64_t largest_batch);

  /// Starts a pass of `batches` batches, and drops what is left of the last one. A sample is augmented as
  /// `draws` and its position decide.
  void start(SampleOrder order, int64_t batches, Positions positions, RandomKey draws = {});

  /// The next batch, which is valid until the next call. Throws the Error that kept it from being read.
  const Batch& next();

 private:
  void stop();
  void produce(const SampleOrder& order, int64_t batches, const Positions& positions);
  void fill(Batch& batch, const SampleOrder& order);

  /// Encodes the inputs of `waiting_`, which belong at `end` and before in the batch, and drops the spent blocks.
  void encode_waiting(Batch& batch, int64_t end);

  const Dataset& data_;
  SampleEncoder encoder_;
  RandomKey draws_;
  std::vector<Batch> ring_;
  std::unordered_map<int64_t, Block> window_blocks_;
  int64_t window_ = 0;
  Team encoders_;
  std::vector<Sample> waiting_;
  std::vector<int64_t> spent_blocks_;  // that hold only a waiting sample

  std::mutex mutex_;
  std::condition_variable changed_;
  int64_t batches_ = 0;
  int64_t produced_ = 0;
  int64_t released_ = 0;  // batches that the consumer has finished with
  int64_t taken_ = 0;
  bool stopping_ = false;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace convoy
