#pragma once

#include "train/config/train_setup.h"

// After which steps a run takes stock. `steps` is the number that are done.

namespace convoy {

bool validates_after(const TrainSetup& setup, int64_t steps);

/// For --pause-after.
bool pauses_after(const TrainSetup& setup, int64_t steps);

/// The end of an epoch, a validation, or the end of the run.
bool is_milestone(const TrainSetup& setup, int64_t steps);

/// The next `count` steps, or those up to the first milestone, where the ranks confer.
Stretch stretch_after(const TrainSetup& setup, int64_t steps, int64_t count);

}  // namespace convoy
