#pragma once

#include <optional>
#include <string>

#include "model/checkpoint_file.h"
#include "train/checkpoint/checkpoint.h"
#include "train/config/train_options.h"
#include "workdir/run_files.h"

namespace convoy {

/// What rank 0 reads of a run before it plans the job that resumes it.
struct SavedRun {
  FoundCheckpoint checkpoint;
  CheckpointInfo info;
  Graph graph;

  /// Unset if the job's options may describe another model. That one is then built, for its identity to be compared.
  std::optional<ModelInfo> model;
};

/// Nothing if the job is not to resume, or its folder has no checkpoint. `config` has the job's options.
std::optional<SavedRun> read_saved_run(const TrainOptions& options, const std::string& config);

/// The model that a job begins with. `saved` may be null. If it is not, the weights are still to be read from it.
Model starting_model(const TrainOptions& options, const Dataset& data, const SavedRun* saved);

}  // namespace convoy
