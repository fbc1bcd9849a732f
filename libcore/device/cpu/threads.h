#pragma once

#include <algorithm>

#include "base/function_ref.h"
#include "base/shape.h"

// A worker with several threads uses them inside each op, through OpenMP.

namespace convoy::cpu {

/// Gives the calling worker `threads` threads, all of which flush denormals to zero.
void prepare_threads(int threads);

/// The number of threads that the calling worker has.
int64_t thread_count();

/// Within parallel_for(), the index of the calling thread among the worker's threads.
int64_t thread_index();

/// A parallel for loop: calls `work` on one part of `items` in each of the worker's threads, and waits for them. If
/// there is little to do, calls `work` once on all items instead. `cost` is the number of values that one item touches.
void parallel_for(Range items, int64_t cost, FunctionRef<void(Range)> work);

/// While it lives, the calling worker and the libraries that it calls use one thread. oneDNN's sums may otherwise
/// depend on the number of threads.
class OneThread {
 public:
  OneThread();
  ~OneThread();
  OneThread(const OneThread&) = delete;
  OneThread& operator=(const OneThread&) = delete;

 private:
  int threads_;
};

/// How many parts to cut a sum over `values` values into, each of which one thread sums. It depends on nothing else.
inline int64_t parts_of_sum(int64_t values) { return std::clamp<int64_t>(values >> 17, 1, 64); }

}  // namespace convoy::cpu
