#pragma once

#include "train/config/train_setup.h"

namespace convoy {

/// Cuts a batch among ranks, rounds and workers: sets the `accum_steps`, `split` and `queue` of a plan that has its
/// calls. Throws a usage Error if the batch is too small.
void share_work(TrainSetup& setup, const TrainOptions& options, const Placement& placement, const ChosenDevice& chosen);

}  // namespace convoy
