#include "train/control/milestones.h"

namespace convoy {

bool validates_after(const TrainingPlan& plan, int64_t steps) {
  return plan.validation && (steps % plan.val_every == 0 || steps == plan.timetable.steps());
}

bool pauses_after(const TrainingPlan& plan, int64_t steps) {
  return steps % plan.val_every == 0 && steps / plan.val_every == plan.pause_after;
}

bool is_milestone(const TrainingPlan& plan, int64_t steps) {
  return validates_after(plan, steps) || steps % plan.timetable.steps_per_epoch() == 0 ||
         steps == plan.timetable.steps();
}

Stretch stretch_after(const TrainingPlan& plan, int64_t steps, int64_t count) {
  for (int more = 1; more <= count; ++more) {
    if (is_milestone(plan, steps + more)) return {more, 1, validates_after(plan, steps + more) ? 1 : 0};
  }
  return {static_cast<int>(count)};
}

}  // namespace convoy
