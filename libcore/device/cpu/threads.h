#pragma once

#include "base/function_ref.h"
#include "base/shape.h"

// A worker with several threads uses them inside each op, through OpenMP, as oneDNN does.

namespace convoy::cpu {

/// Gives the calling worker `threads` threads, all of which flush denormals to zero.
void prepare_threads(int threads);

/// Of the calling worker.
int64_t thread_count();

/// Which of those runs the caller, within share_out().
int64_t thread_index();

/// Calls `work` on parts of `items`, one for each of the worker's threads, or on all of it if there is little to do.
/// `cost` is the number of values that one item touches.
void share_out(Range items, int64_t cost, FunctionRef<void(Range)> work);

}  // namespace convoy::cpu
