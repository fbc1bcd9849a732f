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

/// Produces the batches of one pass over a data set, in a bounded amount of memory.
///
/// If the caller's worker threads occupy the cores, they fill each batch themselves inside next(): a prefetching thread
/// would delay one worker, and the others would wait for that one. Otherwise the loader's own thread fills batches
/// ahead of their use, and shares costly inputs, such as images, among further threads.
class Loader {
 public:
  /// Maps a batch's number in the pass to its positions in the sample order. It may be called on the loader's thread.
  using Positions = std::function<Range(int64_t)>;

  /// `data` must outlive the loader. No batch may have more than `largest_batch` samples. `workers` are threads that
  /// the loader may borrow during next(); a caller that computes on a GPU passes none.
  Loader(const Dataset& data, const SampleEncoder& encoder, int64_t largest_batch,
         const std::optional<ThreadPoolRef>& workers = std::nullopt);
  ~Loader() { stop(); }
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;

  /// The most bytes that a Loader with these arguments holds, in batches and in blocks. `slots` is how many places
  /// of each global batch it reads in an order of version 2.
  static int64_t memory_bytes(const Dataset& data, const SampleEncoder& encoder, int64_t largest_batch,
                              bool has_workers = false, int64_t slots = 0);

  /// Starts a pass of `batches` batches, and drops what is left of the previous pass. A sample's augmentation depends
  /// only on `draws` and its position.
  void start(SampleOrder order, int64_t batches, Positions positions, RandomKey draws = {});

  /// The next batch, which is valid until the next call. Throws the Error that kept it from being read.
  const Batch& next();

 private:
  void stop();
  void produce();
  void fill(int64_t number);

  bool runs_ahead_;
  ThreadPool encoders_;  // has more than one thread only if `runs_ahead_`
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
