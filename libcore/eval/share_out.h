#pragma once

#include "base/parallel/thread_pool.h"
#include "base/shape.h"

namespace convoy {

/// Calls `task(item)` for each item in [0, items), giving each thread of the pool consecutive items. `values` is how
/// many outputs the whole job reads. A job that is shorter than waking the threads runs on the calling thread alone.
template <typename Task>
void share_out(ThreadPool& threads, int64_t items, int64_t values, const Task& task) {
  constexpr int64_t kLeastSharedValues = 2048;
  const auto run_items = [&](Range own) {
    for (int64_t item = own.begin; item < own.end; ++item) task(item);
  };
  if (values < kLeastSharedValues) return run_items({0, items});
  threads.run([&](int member) { run_items(Range{0, items}.part(member, threads.size())); });
}

}  // namespace convoy
