#pragma once

#include "train/checkpoint.h"
#include "train/training_plan.h"

namespace convoy {

/// `start` is the model as the run's first step finds it.
RunIdentity identify_run(const TrainOptions& options, const TrainingPlan& plan, const Model& start, DeviceKind device);

/// Collective. Throws a SharedError unless all ranks have this identity, and will make the same exchanges.
void require_same_run(RunIdentity identity, const TrainingPlan& plan, Communicator& ranks);

/// Throws a usage Error, naming what differs, unless a run of this identity and length goes on with the saved one.
void check_continues(const CheckpointInfo& saved, const RunIdentity& given, int64_t steps, const Path& folder);

}  // namespace convoy
