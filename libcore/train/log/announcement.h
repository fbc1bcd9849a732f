#pragma once

#include "comm/device_link.h"
#include "train/config/training_plan.h"

// What a run says before its first step.

namespace convoy {

/// Its model, its data, and how the work is shared. `link` may be null.
void announce_run(const TrainingPlan& plan, const Model& model, const Device& device, const DeviceLink* link,
                  const Placement& placement);

/// Warns of frozen tensors in a run that starts from random weights.
void advise_on_fresh_weights(const TrainOptions& options);

}  // namespace convoy
