#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "data/loading/batch_filler.h"

namespace convoy {

/// Hands over the batches of a pass, in a bounded amount of memory.
///
/// Where the caller's workers take the cores, a thread that ran ahead would only hold one of them up, and the others
/// would wait for it. So the workers make each batch themselves, when it is asked for. Otherwise a thread of the
/// loader's makes batches ahead of their use, and shares costly inputs, such as photos, among further threads.
class Loader {
 public:
  /// The positions of each batch of a pass, given its number. It may be called on the loader's thread.
  using Positions = std::function<Range(int64_t)>;

  /// `data` must outlive the loader. No batch may have more than `largest_batch` samples. `workers` are idle during
  /// next(); a caller that computes elsewhere has none.
  Loader(const Dataset& data, const SampleEncoder& encoder, int64_t largest_batch,
         const std::optional<ThreadPoolRef>& workers = std::nullopt);
  ~Loader() { stop(); }
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;

  /// The most that such a loader holds, in batches and in blocks.
  static int64_t memory_bytes(const Dataset& data, const SampleEncoder& encoder, int64_t largest_batch,
                              bool has_workers = false);

  /// Starts a pass of `batches` batches, and drops what is left of the last one. A sample is augmented as
  /// `draws` and its position decide.
  void start(SampleOrder order, int64_t batches, Positions positions, RandomKey draws = {});

  /// The next batch, which is valid until the next call. Throws the Error that kept it from being read.
  const Batch& next();

 private:
  void stop();
  void produce();
  void fill(int64_t number);

  bool runs_ahead_;
  ThreadPool encoders_;  // which help only when it runs ahead
  BatchFiller filler_;
  std::vector<Batch> ring_;
  Positions positions_;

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
