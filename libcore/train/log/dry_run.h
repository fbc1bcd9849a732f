#pragma once

#include "base/outcome.h"
#include "train/config/training_plan.h"

namespace convoy {

/// What --dry-run prints.
Outcome describe_training(const TrainingPlan& plan, const ModelInfo& model, const Device& device);

}  // namespace convoy
