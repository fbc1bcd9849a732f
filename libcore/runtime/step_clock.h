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

/// Time totals over some steps of one rank. Work that the workers do in parallel counts as its mean over the workers,
/// so that the parts add up to the elapsed time.
struct StepTimes {
  int64_t steps = 0;
  int64_t samples = 0;
  std::vector<double> calls;  ///< in seconds, for each call of the program
  std::array<double, kPhaseCount> phases{};
  double serial_seconds = 0;  ///< in which one thread works alone, other than waiting for data or for ranks

  double& operator[](ProfilePhase phase) { return phases[static_cast<size_t>(phase)]; }
  double seconds() const;
};

/// Charges each moment of a step to one ProfilePhase or one call of the program. Only worker 0's thread may use it,
/// except for calls_of().
class StepClock {
 public:
  StepClock(int workers, size_t calls);

  void start_step();
  void finish_step(int64_t samples);

  /// Switches to `phase`, and returns the previous phase.
  ProfilePhase turn_to(ProfilePhase phase);

  /// As ThreadPool::run(). The workers' idle time is moved from the current phase to ProfilePhase::AwaitingWorkers.
  void run(ThreadPool& thread_pool, FunctionRef<void(int)> task);

  /// Runs a task that keeps only the calling worker busy.
  void run_alone(FunctionRef<void()> task);

  /// Where a worker adds up the seconds of each call. The calls must run inside run() or run_alone(), during
  /// ProfilePhase::Copying.
  std::span<double> calls_of(int worker) { return calls_[worker]; }

  StepTimes times() const;

 private:
  Stopwatch time_;
  double turned_at_ = 0;
  double parallel_seconds_ = 0;
  ProfilePhase phase_ = ProfilePhase::Other;
  StepTimes totals_;                        // its Copying phase still includes the calls' time
  std::vector<std::vector<double>> calls_;  // by worker
  std::vector<double> busy_;                // by worker, in the last run()
};

/// Charges its lifetime to a phase, less the time of any TimedPhase nested in it. With a null clock it does nothing.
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
