#include "train/control/pacing.h"

#include <algorithm>
#include <utility>

#include "base/duration.h"
#include "base/stopwatch.h"

namespace convoy {
namespace {

constexpr int64_t kProbeValues = int64_t{1} << 17;

}  // namespace

Pacer make_pacer(const TrainOptions& options, int64_t saved_bytes, const Dataset* val) {
  constexpr double kSlowDiskBytesPerSecond = 100e6;
  constexpr double kSlowSyncSeconds = 0.05;
  const double save = kSlowSyncSeconds + static_cast<double>(saved_bytes) / kSlowDiskBytesPerSecond;
  // Validating a sample takes no longer than training on it.
  const int64_t validation_steps = val == nullptr ? 0 : ceil_div(val->samples(), options.batch_size);
  return {options.time_limit ? std::optional(parse_duration(*options.time_limit, "--time-limit")) : std::nullopt,
          parse_duration(options.checkpoint_every, "--checkpoint-every"), save, static_cast<double>(validation_steps)};
}

double guess_gathering_seconds(const TrainSetup& setup, Communicator& ranks) {
  if (ranks.size() == 1 || setup.sums_exactly()) return 0;
  std::vector<float> zeros(std::min(setup.program.gradient_values, kProbeValues));
  ranks.allreduce_sum(zeros, zeros);
  const Stopwatch time;
  ranks.allreduce_sum(zeros, zeros);
  // The weights, the optimiser's state and an exchange in flight; or else a residual.
  const int64_t values = setup.program.gradient_values + (setup.sync.is_local() ? setup.state_bytes() / 4 : 0);
  return time.seconds() * static_cast<double>(values) / static_cast<double>(zeros.size());
}

StepLaps::StepLaps(Pacer& pacer, int64_t depth, const TrainSetup& setup)
    : pacer_(pacer),
      length_(ceil_div(depth, 2)),
      first_weight_(setup.sync.deals_steps() ? setup.steps_at_once() : length_) {}

void StepLaps::add(double seconds, bool is_first, bool none_in_flight) {
  seconds_ += seconds;
  steps_ += is_first ? first_weight_ : 1;
  if (steps_ == length_ || none_in_flight)
    pacer_.took_step(std::exchange(seconds_, 0) / static_cast<double>(std::exchange(steps_, 0)));
}

}  // namespace convoy
