#pragma once

#include <array>
#include <span>
#include <vector>

#include "base/parallel/thread_pool.h"
#include "base/stopwatch.h"

namespace convoy {

/// What a step spends time on, besides its ops.
enum class ProfilePhase : uint8_t {
  Copying,  ///< samples, statistics and losses to and from the workers
  Packing,
  SyncingNorms,
  Summing,
  Updating,
  AwaitingData,
  AwaitingWorkers,
  AwaitingRanks,
  Other,
};
constexpr size_t kPhaseCount = 9;

/// Totals over some steps of one rank. What the workers do side by side counts with its mean over them, so that the
/// parts add up to the time that passed.
struct StepTimes {
  int64_t steps = 0;
  int64_t samples = 0;
  std::vector<double> calls;  ///< in seconds, by call of the plan
  std::array<double, kPhaseCount> phases{};

  double& operator[](ProfilePhase phase) { return phases[static_cast<size_t>(phase)]; }
  double seconds() const;
};

/// Books each moment of a step to one chore or call. But for calls_of(), it is for the thread that leads the team.
class StepClock {
 public:
  StepClock(int workers, size_t calls);

  void start_step();
  void finish_step(int64_t samples);

  /// Returns the chore that it turns from.
  ProfilePhase turn_to(ProfilePhase phase);

  /// As ThreadPool::run(). The time in which members are idle is taken from the current chore, and counts as waiting.
  void run(ThreadPool& thread_pool, FunctionRef<void(int)> task);

  /// Where a worker adds up the seconds of each call. It makes them within run(), as part of ProfilePhase::Copying.
  std::span<double> calls_of(int worker) { return calls_[worker]; }

  StepTimes times() const;

 private:
  Stopwatch time_;
  double turned_at_ = 0;
  ProfilePhase phase_ = ProfilePhase::Other;
  StepTimes totals_;                        // with the calls still in the copying
  std::vector<std::vector<double>> calls_;  // by worker
  std::vector<double> busy_;                // by worker, in the last run()
};

/// Books its lifetime to a chore, less that of those within it. Without a clock it does nothing.
class TimedPhase {
 public:
  TimedPhase(StepClock* clock, ProfilePhase phase)
      : clock_(clock), outer_(clock == nullptr ? phase : clock->turn_to(phase)) {}
  ~TimedPhase() {
    if (clock_ != nullptr) clock_->turn_to(outer_);
  }
  TimedPhase(const TimedPhase&) = delete;
  TimedPhase& operator=(const TimedPhase&) = delete;

 private:
  StepClock* clock_;
  ProfilePhase outer_;
};

}  // namespace convoy
