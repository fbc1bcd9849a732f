#pragma once

#include <optional>
#include <string>

#include "base/io/file.h"
#include "model/model_file.h"
#include "train/checkpoint/checkpoint.h"
#include "train/config/train_options.h"
#include "workdir/run_files.h"

// Reading a saved run: its checkpoint, and its config.toml.

namespace convoy {

/// The comment that ends config.toml. It says which run this is, and shows that the file is complete.
std::string identity_line(const RunIdentity& identity);

/// Whether `train` wrote the folder's config file. An empty file counts if the run has no other file.
bool has_run_config(const Path& run);

struct RecordedConfig {
  std::string text;
  std::string source;  ///< where the text came from, for messages
};

/// The options of the run in the folder: its config file, or if that is damaged or gone, the copy in its checkpoint.
/// The text is empty if there is neither.
RecordedConfig read_run_config(const Path& run);

/// What rank 0 reads of a run before it plans the job that resumes it.
struct SavedRun {
  FoundCheckpoint checkpoint;
  CheckpointInfo info;
  Graph graph;

  /// Unset if the job's options may describe another model. That model is then built, so its identity can be compared.
  std::optional<ModelInfo> model;
};

/// Returns nothing without --resume, or if the folder has no checkpoint. `config` has the job's options.
std::optional<SavedRun> read_saved_run(const TrainOptions& options, const std::string& config);

/// The model that a job begins with. `saved` may be null. Otherwise find_start() reads the saved weights later.
Model starting_model(const TrainOptions& options, const Dataset& data, const SavedRun* saved);

}  // namespace convoy
