#include "base/parallel/thread_pool.h"

#include <mutex>

#include "base/os/affinity.h"
#include "base/parallel/spin.h"

namespace convoy {
namespace {

// Longer than the usual gap between tasks, since waking a sleeper costs tens of microseconds.
constexpr double kSpinSeconds = 200e-6;

}  // namespace

ThreadPool::ThreadPool(int size, bool spin) : spin_(spin), failures_(static_cast<size_t>(size)) {
  try {
    for (int member = 1; member < size; ++member) threads_.emplace_back([this, member] { serve(member); });
  } catch (...) {
    stop();
    throw;
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::stop() {
  task_ = nullptr;
  ++started_;
  started_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::run(FunctionRef<void(int)> task) {
  task_ = &task;
  busy_ = static_cast<uint32_t>(threads_.size());
  ++started_;
  started_.notify_all();
  perform(0);
  for (uint32_t busy = busy_; busy != 0; busy = busy_) await_change(busy_, busy);
  task_ = nullptr;

  std::exception_ptr first;
  for (std::exception_ptr& failure : failures_) {
    if (!first) first = failure;
    if (failure) failure = nullptr;
  }
  if (first) std::rethrow_exception(first);
}

void ThreadPool::for_each(int64_t items, FunctionRef<void(int64_t)> task) {
  std::atomic<int64_t> next = 0;
  std::mutex mutex;
  int64_t failed_item = items;
  std::exception_ptr failure;
  run([&](int) {
    for (int64_t item = next++; item < items; item = next++) {
      try {
        task(item);
      } catch (...) {
        next = items;  // every lower item has been taken, so the lowest failure is still found
        const std::scoped_lock lock(mutex);
        if (item < failed_item) failure = std::current_exception();
        failed_item = std::min(failed_item, item);
      }
    }
  });
  if (failure) std::rethrow_exception(failure);
}

void ThreadPool::serve(int member) {
  unpin_thread();
  for (uint32_t seen = 0;; ++seen) {
    await_change(started_, seen);
    if (task_ == nullptr) return;
    perform(member);
    if (--busy_ == 0) busy_.notify_one();
  }
}

void ThreadPool::perform(int member) {
  try {
    (*task_)(member);
  } catch (...) {
    failures_[static_cast<size_t>(member)] = std::current_exception();
  }
}

void ThreadPool::await_change(const std::atomic<uint32_t>& word, uint32_t old) const {
  if (spin_ && spin_until(kSpinSeconds, [&] { return word.load(std::memory_order_acquire) != old; })) return;
  word.wait(old);
}

}  // namespace convoy
