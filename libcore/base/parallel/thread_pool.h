#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <thread>
#include <vector>

#include "base/function_ref.h"

namespace convoy {

/// A fixed set of threads, its members, that run one task together. Member 0 is the calling thread. Each other member
/// is always the same thread, so the data that it touched stays in its cache.
class ThreadPool {
 public:
  /// With `spin`, a waiting member polls for a while before it sleeps. Set it only if every member has a core.
  ThreadPool(int size, bool spin);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int size() const { return static_cast<int>(failures_.size()); }

  /// Calls `task(member)` on every member and waits for all. Rethrows the exception of the lowest member that threw.
  void run(FunctionRef<void(int)> task);

  /// Calls `task(item)` for each item in [0, items), on whichever member is free. After an exception no more items are
  /// handed out, and the exception of the lowest item is rethrown.
  void for_each(int64_t items, FunctionRef<void(int64_t)> task);

 private:
  void serve(int member);
  void perform(int member);
  void stop();
  void await_change(const std::atomic<uint32_t>& word, uint32_t old) const;

  bool spin_;
  const FunctionRef<void(int)>* task_ = nullptr;  // null tells the threads to exit
  std::vector<std::exception_ptr> failures_;
  alignas(64) std::atomic<uint32_t> started_ = 0;
  alignas(64) std::atomic<uint32_t> busy_ = 0;
  std::vector<std::thread> threads_;
};

/// A non-owning handle to threads that their owner lends out between its own tasks.
struct ThreadPoolRef {
  int size = 1;
  int spare_cores = 0;  ///< cores that the process may use besides those of the `size` threads

  /// Calls `task(member)` for every member at once, and waits for all. The task must not throw.
  std::function<void(FunctionRef<void(int)>)> run;
};

}  // namespace convoy
