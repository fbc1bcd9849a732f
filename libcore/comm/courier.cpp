#include "comm/courier.h"

#include <algorithm>
#include <chrono>

#include "base/os/affinity.h"
#include "comm/activity.h"

namespace convoy {
namespace {

// MPI reads the network a little at a time, so one empty poll proves nothing.
constexpr int64_t kPollsBetweenNaps = 4;
// The longest is less than a gigabit link needs for the pieces that are on their way.
constexpr int64_t kFirstNapMicroseconds = 125;
constexpr int64_t kMostNapDoublings = 3;

thread_local Courier* courier_of_thread = nullptr;

}  // namespace

void Courier::dismiss() {
  {
    const std::scoped_lock lock(mutex_);
    is_dismissed_ = true;
  }
  wanted_.notify_one();
  if (thread_.joinable()) thread_.join();
}

int64_t Courier::post(std::function<void()> job) {
  if (!thread_.joinable()) thread_ = std::thread([this] { serve(); });
  {
    const std::scoped_lock lock(mutex_);
    jobs_.push_back(std::move(job));
  }
  wanted_.notify_one();
  return ++posted_;
}

void Courier::await(int64_t job) {
  std::unique_lock lock(mutex_);
  if (done_ < job && !failure_) {
    const Exchanging waiting;
    awaited_ = job;
    wanted_.notify_one();
    finished_.wait(lock, [&] { return done_ >= job || failure_; });
  }
  if (failure_) std::rethrow_exception(failure_);
}

void Courier::check() { await(0); }

bool Courier::is_in_background() {
  if (courier_of_thread == nullptr) return false;
  const std::scoped_lock lock(courier_of_thread->mutex_);
  return courier_of_thread->done_ >= courier_of_thread->awaited_;
}

void Courier::leave_if_dismissed() {
  if (courier_of_thread != nullptr) courier_of_thread->nap(0);
}

void Courier::serve() {
  courier_of_thread = this;
  leave_main_thread();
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

void Courier::nap(int64_t microseconds) {
  std::unique_lock lock(mutex_);
  wanted_.wait_for(lock, std::chrono::microseconds(microseconds), [&] { return is_dismissed_ || done_ < awaited_; });
  if (is_dismissed_) throw Dismissed();
}

void Idler::pause() {
  if (courier_of_thread == nullptr || ++polls_ % kPollsBetweenNaps != 0) return;
  courier_of_thread->nap(kFirstNapMicroseconds << std::min(polls_ / kPollsBetweenNaps - 1, kMostNapDoublings));
}

}  // namespace convoy
