#pragma once

#include "train/checkpoint/checkpoint.h"
#include "train/config/train_setup.h"
#include "workdir/metrics_log.h"

namespace convoy {

/// `start` is the model as the run's first step finds it.
RunIdentity identify_run(const TrainOptions& options, const TrainSetup& setup, const Model& start, DeviceKind device);

/// Whether a job that resumes a run may give this option another value. See cli::Effect::Steering.
bool steers(const TrainOptions& options, const std::string& flag);

/// Collective. Throws a SharedError unless all ranks have this identity, and will make the same exchanges.
void require_same_run(RunIdentity identity, const TrainSetup& setup, Communicator& ranks);

/// How a job of this identity and length steers the saved run. Throws a usage Error that names what may not differ.
std::vector<OptionChange> check_continues(const CheckpointInfo& saved, const RunIdentity& given,
                                          const TrainOptions& options, int64_t steps, const Path& folder);

/// The same error for the training data alone, which has to fit before a job can plan.
void check_same_data(const CheckpointInfo& saved, const Dataset& data, const Path& folder);

}  // namespace convoy
