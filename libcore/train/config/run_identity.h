#pragma once

#include "train/checkpoint/checkpoint.h"
#include "train/config/train_setup.h"
#include "workdir/metrics_log.h"

namespace convoy {

/// Collects all that decides a run's result, for comparing ranks and for checking --resume. `start` is the model before
/// the run's first step.
RunIdentity identify_run(const TrainOptions& options, const TrainSetup& setup, const Model& start, DeviceKind device);

/// Whether --resume may give the option `flag` a new value. See cli::Effect::Steering.
bool steers(const TrainOptions& options, const std::string& flag);

/// Collective. Throws a SharedError unless all ranks have this identity, and will make the same exchanges.
void require_same_run(RunIdentity identity, const TrainSetup& setup, Communicator& ranks);

/// Returns the options that a job with the identity `given` and a length of `steps` changes in the saved run. Throws a
/// usage Error that names each difference that --resume does not allow.
std::vector<OptionChange> check_continues(const CheckpointInfo& saved, const RunIdentity& given,
                                          const TrainOptions& options, int64_t steps, const Path& folder);

/// As check_continues(), but for the training data alone, which must be checked before a TrainSetup is made.
void check_same_data(const CheckpointInfo& saved, const Dataset& data, const Path& folder);

}  // namespace convoy
