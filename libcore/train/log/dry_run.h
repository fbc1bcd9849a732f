#pragma once

#include "base/outcome.h"
#include "train/config/train_setup.h"

namespace convoy {

/// What --dry-run prints.
Outcome describe_training(const TrainSetup& setup, const ModelInfo& model, const Device& device);

}  // namespace convoy
