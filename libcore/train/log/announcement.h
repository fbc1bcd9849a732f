#pragma once

#include "base/outcome.h"
#include "comm/device_communicator.h"
#include "train/config/train_setup.h"

// What a run prints before its first step.

namespace convoy {

/// Prints notes on the model, the data and how the work is shared. `device_comm` may be null.
void announce_run(const TrainSetup& setup, const Model& model, const Device& device,
                  const DeviceCommunicator* device_comm, const Placement& placement);

/// Says if bf16 would be much faster, unless the run is a later round.
void advise_on_precision(const TrainSetup& setup, const Device& device);

/// Warns of frozen tensors in a run that starts from random weights.
void advise_on_fresh_weights(const TrainOptions& options);

/// What --dry-run prints.
Outcome describe_training(const TrainSetup& setup, const ModelInfo& model, const Device& device);

}  // namespace convoy
