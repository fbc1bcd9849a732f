#pragma once

#include <optional>
#include <string>

#include "base/io/file.h"
#include "model/checkpoint_file.h"
#include "train/checkpoint/checkpoint.h"
#include "train/config/train_options.h"
#include "workdir/run_files.h"

// A run's config.toml: its options, and a last comment that says which run it is and shows that the file is whole.

namespace convoy {

std::string identity_line(const RunIdentity& identity);

/// Whether the folder's config file is one that `train` wrote, or all that is left of one.
bool has_run_config(const Path& run);

struct RecordedConfig {
  std::string text;
  std::string source;  ///< for messages
};

/// The options of the run in the folder: its config file, or if that is damaged or gone, the copy in its checkpoint.
/// The text is empty if there is neither.
RecordedConfig read_run_config(const Path& run);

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
