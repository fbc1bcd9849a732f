#include "train/control/pacer.h"

#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <utility>

#include "base/stopwatch.h"
#include "base/text.h"

namespace convoy {
namespace {

constexpr double kSafetyFactor = 1.5;
constexpr double kSpareShare = 0.03;  // of the time limit, kept for starting and ending the job
constexpr double kStepMemory = 0.95;  // a slow step raises the estimate for a few dozen steps
constexpr double kMostLaunchShare = 0.6;
constexpr rlim_t kSpareCpuPart = 20;

const Stopwatch kProcessTime;
double launch_seconds = 0;  // the time that the job takes outside its own stopwatch

std::atomic<bool> is_training;
std::atomic<bool> stop_is_asked;
std::array<void (*)(int), NSIG> earlier_handlers;

void ask_to_stop(int signal) {
  const bool is_urgent = signal != SIGUSR1 && signal != SIGUSR2;
  const bool is_repeated = stop_is_asked.exchange(true) && signal == SIGINT;
  if (!is_urgent || (is_training && !is_repeated)) return;
  std::signal(signal, earlier_handlers[signal]);
  std::raise(signal);
}

/// Open MPI's mpirun sleeps twice before it ends if a rank exits with a failure, and it counts status 75 as one.
double launcher_pause() {
  if (std::getenv("OMPI_COMM_WORLD_SIZE") == nullptr) return 0;
  const char* seconds = std::getenv("OMPI_MCA_odls_base_sigkill_timeout");
  return 2 * parse_number(seconds == nullptr ? "1" : seconds).value_or(1);
}

/// `ulimit -t` sets both limits alike, and the system then sends SIGKILL with no SIGXCPU before it.
void warn_before_cpu_limit() {
  rlimit seconds{};
  if (getrlimit(RLIMIT_CPU, &seconds) != 0 || seconds.rlim_max == RLIM_INFINITY || seconds.rlim_max < 2) return;
  seconds.rlim_cur =
      std::min(seconds.rlim_cur, seconds.rlim_max - std::max<rlim_t>(1, seconds.rlim_max / kSpareCpuPart));
  setrlimit(RLIMIT_CPU, &seconds);
}

constexpr int64_t kProbeValues = int64_t{1} << 17;

}  // namespace

void stop_on_signals() {
  // Assume that starting and ending the processes together take as long as joining them did.
  launch_seconds = 2 * kProcessTime.seconds() + launcher_pause();
  for (const int signal : {SIGUSR1, SIGUSR2, SIGINT, SIGTERM, SIGHUP, SIGXCPU}) {
    earlier_handlers[signal] = std::signal(signal, ask_to_stop);
    if (earlier_handlers[signal] == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  warn_before_cpu_limit();
}

const std::atomic<bool>& stop_signal() { return stop_is_asked; }

Requests Pacer::requests(double now, Stretch ahead) const {
  is_training = true;
  const double milestone = std::max(milestone_, 3 * save_);  // a milestone may write three models
  const double validation = std::max(validation_, validation_guess_ * step_ + milestone);
  const bool is_due = now - saved_at_.value_or(0) >= save_every_;
  const int saves = is_due || !has_saved() ? 2 : 1;  // one on the way, and one to stop
  const double needed = kSafetyFactor * (ahead.steps * step_ + ahead.validations * validation +
                                         (ahead.milestones - ahead.validations) * milestone + saves * save_);
  const bool is_late = time_limit_ && now + needed + std::min(launch_seconds, kMostLaunchShare * *time_limit_) >
                                          (1 - kSpareShare) * *time_limit_;
  return {is_due, stop_is_asked || is_late};
}

void Pacer::took_step(double seconds) { step_ = std::max(seconds, kStepMemory * step_); }

void Pacer::took_milestone(double seconds, bool validated) {
  double& longest = validated ? validation_ : milestone_;
  longest = std::max(longest, seconds);
  if (validated) validation_guess_ = 0;
}

void Pacer::took_save(double seconds, double now) {
  save_ = has_saved() ? std::max(save_, seconds) : seconds;
  saved_at_ = now;
}

Pacer make_pacer(const TrainOptions& options, const TrainSetup& setup) {
  constexpr double kSlowDiskBytesPerSecond = 100e6;
  constexpr double kSlowSyncSeconds = 0.05;
  const double save = kSlowSyncSeconds + static_cast<double>(setup.state_bytes()) / kSlowDiskBytesPerSecond;
  // Validating a sample takes no longer than training on it.
  const int64_t validation_steps = setup.validation ? ceil_div(setup.validation->data.samples(), setup.batch_size) : 0;
  return {options.time_limit ? std::optional(parse_duration(*options.time_limit, "--time-limit")) : std::nullopt,
          parse_duration(options.checkpoint_every, "--checkpoint-every"), save, static_cast<double>(validation_steps)};
}

double guess_gathering_seconds(const TrainSetup& setup, Communicator& ranks) {
  if (ranks.size() == 1 || (setup.sums_exactly() && !setup.divides_update)) return 0;
  std::vector<float> zeros(std::min(setup.program.gradient_values, kProbeValues));
  ranks.allreduce_sum(zeros, zeros);
  const Stopwatch time;
  ranks.allreduce_sum(zeros, zeros);
  // A local strategy sends the weights, the optimiser's state and one exchange. Compression alone sends a residual,
  // and a divided update about as much.
  const int64_t values = setup.program.gradient_values + (setup.strategy.is_local() ? setup.state_bytes() / 4 : 0);
  return time.seconds() * static_cast<double>(values) / static_cast<double>(zeros.size());
}

StepTimer::StepTimer(Pacer& pacer, int64_t depth, const TrainSetup& setup)
    : pacer_(pacer),
      length_(ceil_div(depth, 2)),
      first_weight_(setup.strategy.assigns_whole_steps() ? setup.strategy.steps_at_once(setup) : length_) {}

void StepTimer::add(double seconds, bool is_first, bool none_in_flight) {
  seconds_ += seconds;
  steps_ += is_first ? first_weight_ : 1;
  if (steps_ == length_ || none_in_flight)
    pacer_.took_step(std::exchange(seconds_, 0) / static_cast<double>(std::exchange(steps_, 0)));
}

}  // namespace convoy
