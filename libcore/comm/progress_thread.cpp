#include "comm/progress_thread.h"

#include <algorithm>
#include <chrono>

#include "base/os/affinity.h"
#include "comm/activity.h"

namespace convoy {
namespace {

// MPI reads the interconnect a little at a time, so one empty poll proves nothing.
constexpr int64_t kPollsBetweenNaps = 4;
// The longest sleep is shorter than a gigabit link needs for the pieces in flight.
constexpr int64_t kFirstNapMicroseconds = 125;
constexpr int64_t kMostNapDoublings = 3;

thread_local ProgressThread* current_progress_thread = nullptr;

}  // namespace

void ProgressThread::dismiss() {
  {
    const std::scoped_lock lock(mutex_);
    is_dismissed_ = true;
  }
  wanted_.notify_one();
  if (thread_.joinable()) thread_.join();
}

int64_t ProgressThread::post(std::function<void()> job) {
  if (!thread_.joinable()) thread_ = std::thread([this] { serve(); });
  {
    const std::scoped_lock lock(mutex_);
    jobs_.push_back(std::move(job));
  }
  wanted_.notify_one();
  return ++posted_;
}

void ProgressThread::await(int64_t job) {
  std::unique_lock lock(mutex_);
  if (done_ < job && !failure_) {
    const ExchangeScope waiting;
    awaited_ = job;
    wanted_.notify_one();
    finished_.wait(lock, [&] { return done_ >= job || failure_; });
  }
  if (failure_) std::rethrow_exception(failure_);
}

void ProgressThread::check() { await(0); }

bool ProgressThread::is_in_background() {
  if (current_progress_thread == nullptr) return false;
  const std::scoped_lock lock(current_progress_thread->mutex_);
  return current_progress_thread->done_ >= current_progress_thread->awaited_;
}

void ProgressThread::leave_if_dismissed() {
  if (current_progress_thread != nullptr) current_progress_thread->nap(0);
}

void ProgressThread::serve() {
  current_progress_thread = this;
  mark_background_thread();
  unpin_thread();
  std::unique_lock lock(mutex_);
  while (!failure_) {
    wanted_.wait(lock, [&] { return is_dismissed_ || !jobs_.empty(); });
    if (is_dismissed_) return;
    const std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    std::exception_ptr failure;
    try {
      job();
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    failure_ = failure;
    if (++done_ == awaited_ || failure) finished_.notify_one();
  }
}

void ProgressThread::nap(int64_t microseconds) {
  std::unique_lock lock(mutex_);
  wanted_.wait_for(lock, std::chrono::microseconds(microseconds), [&] { return is_dismissed_ || done_ < awaited_; });
  if (is_dismissed_) throw Dismissed();
}

void Backoff::pause() {
  if (current_progress_thread == nullptr || ++polls_ % kPollsBetweenNaps != 0) return;
  current_progress_thread->nap(kFirstNapMicroseconds << std::min(polls_ / kPollsBetweenNaps - 1, kMostNapDoublings));
}

}  // namespace convoy
