#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

namespace convoy {

/// The work that must be done before the run's next chance to stop.
struct Stretch {
  int steps = 0;
  int milestones = 0;
  int validations = 0;
};

/// A milestone is the end of an epoch, a validation, or the end of the run. There the ranks log, and may save or stop.
/// Each parameter `steps` is the number of steps that are done.
struct Milestones {
  int64_t steps_per_epoch;
  int64_t last_step;
  int64_t val_every;  ///< in steps
  bool validates;
  bool keeps_epochs;
  std::optional<int64_t> pause_after;  ///< in validations

  bool validates_after(int64_t steps) const { return validates && (steps % val_every == 0 || steps == last_step); }
  bool pauses_after(int64_t steps) const { return steps % val_every == 0 && steps / val_every == pause_after; }
  bool has(int64_t steps) const { return validates_after(steps) || steps % steps_per_epoch == 0 || steps == last_step; }

  /// The next `count` steps, or fewer if a milestone comes first.
  Stretch stretch_after(int64_t steps, int64_t count) const {
    for (int more = 1; more <= count; ++more) {
      if (has(steps + more)) return {more, 1, validates_after(steps + more) ? 1 : 0};
    }
    return {static_cast<int>(count)};
  }

  /// How many times per step, on average, a model is validated or kept.
  double models_per_step() const {
    return std::max(validates ? 1 / static_cast<double>(val_every) : 0,
                    keeps_epochs ? 1 / static_cast<double>(steps_per_epoch) : 0);
  }
};

}  // namespace convoy
