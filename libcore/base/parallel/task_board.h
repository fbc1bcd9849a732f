#pragma once

#include <atomic>
#include <vector>

#include "base/shape.h"

namespace convoy {

/// Hands out numbered tasks to a fixed set of threads. Each thread first takes its own part of the tasks, whose data it
/// is likely to have in its cache, and then helps the others with theirs.
class TaskBoard {
 public:
  explicit TaskBoard(int threads) : parts_(threads) {}

  /// Call it while no thread is in take_all().
  void post(int64_t tasks) {
    for (int64_t thread = 0; thread < std::ssize(parts_); ++thread) {
      const Range own = Range{0, tasks}.part(thread, std::ssize(parts_));
      parts_[thread].next.store(own.begin, std::memory_order_relaxed);
      parts_[thread].end = own.end;
    }
  }

  /// Calls `perform(task)` until no task is left.
  template <typename Perform>
  void take_all(int thread, const Perform& perform) {
    for (size_t turn = 0; turn < parts_.size(); ++turn) {
      Part& part = parts_[(thread + turn) % parts_.size()];
      while (part.next.load(std::memory_order_relaxed) < part.end) {
        if (const int64_t task = part.next.fetch_add(1, std::memory_order_relaxed); task < part.end) perform(task);
      }
    }
  }

 private:
  struct alignas(64) Part {
    std::atomic<int64_t> next = 0;
    int64_t end = 0;
  };

  std::vector<Part> parts_;
};

}  // namespace convoy
