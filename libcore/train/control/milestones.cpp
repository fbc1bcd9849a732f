#include "train/control/milestones.h"

namespace convoy {

bool validates_after(const TrainSetup& setup, int64_t steps) {
  return setup.validation && (steps % setup.val_every == 0 || steps == setup.timetable.steps());
}

bool pauses_after(const TrainSetup& setup, int64_t steps) {
  return steps % setup.val_every == 0 && steps / setup.val_every == setup.pause_after;
}

bool is_milestone(const TrainSetup& setup, int64_t steps) {
  return validates_after(setup, steps) || steps % setup.timetable.steps_per_epoch() == 0 ||
         steps == setup.timetable.steps();
}

Stretch stretch_after(const TrainSetup& setup, int64_t steps, int64_t count) {
  for (int more = 1; more <= count; ++more) {
    if (is_milestone(setup, steps + more)) return {more, 1, validates_after(setup, steps + more) ? 1 : 0};
  }
  return {static_cast<int>(count)};
}

}  // namespace convoy
