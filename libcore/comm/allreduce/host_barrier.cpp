#include "comm/allreduce/host_barrier.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <ctime>

#include "base/parallel/spin.h"
#include "comm/progress_thread.h"

namespace convoy {
namespace {

// Processors fetch cache lines in pairs.
constexpr size_t kFlagSpacing = 128;

// Longer than ranks usually differ by in a short step, since waking a sleeper costs tens of microseconds.
constexpr double kBarrierPollSeconds = 1e-3;

// On shared cores the awaited ranks are usually next to run, and yielding is cheaper than sleeping.
constexpr int kTurnsGivenAway = 4;

constexpr int64_t kFirstNapNanoseconds = 1'000'000;
constexpr int64_t kLongestNapNanoseconds = 8'000'000;

}  // namespace

/// Sleepers wait for `rings` to change. std::atomic's own wait() does not reach across processes.
struct alignas(kFlagSpacing) HostBarrier::Bell {
  std::atomic<uint32_t> rings;
  std::atomic<uint32_t> sleepers;
};

struct alignas(kFlagSpacing) HostBarrier::Arrivals {
  std::atomic<uint64_t> count;
};

size_t HostBarrier::bytes_for(int size) { return sizeof(Bell) + size * sizeof(Arrivals); }

HostBarrier::HostBarrier(std::byte* memory, int rank, int size, Waiting waiting)
    : bell_(reinterpret_cast<Bell*>(memory)),
      arrivals_(reinterpret_cast<Arrivals*>(memory + sizeof(Bell)), size),
      rank_(rank),
      waiting_(std::move(waiting)) {}

// The atomics are sequentially consistent. So the last rank to arrive sees all the arrivals, and either that rank sees
// a sleeper or the sleeper sees that rank.
void HostBarrier::wait() {
  arrivals_[rank_].count = ++round_;
  seen_ = 0;
  if (all_have_come()) {
    if (bell_->sleepers == 0) return;
    ++bell_->rings;
    syscall(SYS_futex, &bell_->rings, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
    return;
  }
  const bool polls = waiting_.may_poll && !ProgressThread::is_in_background();
  if (polls ? spin_until(kBarrierPollSeconds, [&] { return all_have_come(); }) : give_way()) return;
  sleep();
}

bool HostBarrier::all_have_come() {
  while (seen_ < arrivals_.size() && arrivals_[seen_].count >= round_) ++seen_;
  return seen_ == arrivals_.size();
}

bool HostBarrier::give_way() {
  for (int turn = 0; turn < kTurnsGivenAway; ++turn) {
    sched_yield();
    if (all_have_come()) return true;
  }
  return false;
}

void HostBarrier::sleep() {
  for (int64_t nap = kFirstNapNanoseconds;; nap = std::min(2 * nap, kLongestNapNanoseconds)) {
    const timespec limit{0, nap};
    const uint32_t rings = bell_->rings;
    ++bell_->sleepers;
    if (!all_have_come()) syscall(SYS_futex, &bell_->rings, FUTEX_WAIT, rings, &limit, nullptr, 0);
    --bell_->sleepers;
    if (all_have_come()) return;
    waiting_.meanwhile();
  }
}

}  // namespace convoy
