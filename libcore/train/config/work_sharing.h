#pragma once

#include "train/config/training_plan.h"

namespace convoy {

/// Cuts a batch among ranks, rounds and workers: sets the `rounds`, `split` and `queue` of a plan that has its calls.
/// Throws a usage Error if the batch is too small.
void share_work(TrainingPlan& plan, const TrainOptions& options, const Placement& placement,
                const ChosenDevice& chosen);

}  // namespace convoy
