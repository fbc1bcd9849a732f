#include "runtime/step_clock.h"

#include <numeric>
#include <utility>

namespace convoy {

double StepTimes::seconds() const {
  return std::reduce(calls.begin(), calls.end()) + std::reduce(phases.begin(), phases.end());
}

StepClock::StepClock(int workers, size_t calls) : calls_(workers, std::vector<double>(calls)), busy_(workers) {
  totals_.calls.resize(calls);
}

void StepClock::start_step() { turned_at_ = time_.seconds(); }

void StepClock::finish_step(int64_t samples) {
  turn_to(ProfilePhase::Other);
  ++totals_.steps;
  totals_.samples += samples;
}

ProfilePhase StepClock::turn_to(ProfilePhase phase) {
  const double now = time_.seconds();
  totals_[phase_] += now - std::exchange(turned_at_, now);
  return std::exchange(phase_, phase);
}

void StepClock::run(ThreadPool& thread_pool, FunctionRef<void(int)> task) {
  const Stopwatch all;
  thread_pool.run([&](int worker) {
    const Stopwatch own;
    task(worker);
    busy_[worker] = own.seconds();
  });
  const double seconds = all.seconds();
  parallel_seconds_ += seconds;
  const double idle = seconds - std::reduce(busy_.begin(), busy_.end()) / thread_pool.size();
  totals_[phase_] -= idle;
  totals_[ProfilePhase::AwaitingWorkers] += idle;
}

void StepClock::run_alone(FunctionRef<void()> task) {
  const Stopwatch time;
  task();
  const double idle = time.seconds() * (1 - 1 / static_cast<double>(busy_.size()));
  totals_[phase_] -= idle;
  totals_[ProfilePhase::AwaitingWorkers] += idle;
}

StepTimes StepClock::times() const {
  StepTimes times = totals_;
  for (const std::vector<double>& own : calls_) {
    for (size_t call = 0; call < own.size(); ++call)
      times.calls[call] += own[call] / static_cast<double>(calls_.size());
  }
  times[ProfilePhase::Copying] -= std::reduce(times.calls.begin(), times.calls.end());
  times.serial_seconds =
      times.seconds() - parallel_seconds_ - times[ProfilePhase::AwaitingData] - times[ProfilePhase::AwaitingRanks];
  return times;
}

}  // namespace convoy
