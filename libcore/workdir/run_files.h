#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/io/file.h"
#include "model/safetensors.h"

// The names of the files in a run folder, and functions that find them.

namespace convoy {

constexpr const char* kConfigFile = "config.toml";
constexpr const char* kMetricsFile = "metrics.jsonl";
constexpr const char* kFinalModelFile = "model.safetensors";
constexpr const char* kBestModelFile = "best.safetensors";
constexpr const char* kCheckpointFile = "resume.safetensors";
constexpr const char* kPreviousCheckpointFile = "resume-previous.safetensors";
constexpr const char* kRoundsFile = "rounds.json";  // in place of the config file, for a run in parts
constexpr const char* kTaskLogFile = "train.log";   // the output of `train` in a trial's or a part's folder
constexpr const char* kSweepFile = "sweep.json";    // in the folder that holds the trials

/// The last line of a run's config file starts with this mark, which shows that the file is complete.
constexpr const char* kIdentityMark = "# run ";

// A run file that is set aside is renamed with one of these prefixes.
constexpr const char* kAbandonedPrefix = "abandoned-";  // an epoch file from after the checkpoint that a job resumed
constexpr const char* kDamagedPrefix = "damaged-";

/// A subfolder that exists only while a run's files are moving into a replaced_run_folder(), or back.
constexpr const char* kMovingFolder = ".moving-run";

/// Throws Error if `folder` has one of the files `marks`, which show another kind of work there, such as a sweep.
void refuse_other_work(const Path& folder, std::initializer_list<const char*> marks);

/// The step of the checkpoint that the run would resume from, or 0 if none can be read.
int64_t saved_steps(const Path& run);

/// The name of the model saved after an epoch, as in "epoch-0001.safetensors".
std::string epoch_file_name(int64_t epoch);

/// The epoch in a name from epoch_file_name().
std::optional<int64_t> epoch_of_file(const std::string& name);

/// "finished-STEP.safetensors" is the final model from before a run was extended. "best-STEP.safetensors" is the best
/// model from before the validation data changed. A second `copy` for one step is "finished-STEP-2.safetensors".
std::string finished_file_name(int64_t step, int64_t copy = 1);
std::string former_best_file_name(int64_t step, int64_t copy = 1);

/// The folder that keeps a run replaced by --force until the new run finishes. `number` counts from 1.
Path replaced_run_folder(const Path& run, int64_t number);

/// The existing replaced_run_folder()s of `run`, oldest first.
std::vector<Path> replaced_runs_in(const Path& run);

/// The folder of one round of a run in parts. It holds the round's parts, and later their average as kFinalModelFile.
Path round_folder(const Path& run, int64_t round);

/// Whether `train` writes a file of this name.
bool is_run_file_name(const std::string& name);

/// The text of a run's config file. Throws Error, which names the file, if it is missing or not whole.
std::string read_whole_config(const Path& run);
bool has_whole_config(const Path& run);

/// Whether a folder holds a run, and no data set.
bool is_run_folder(const Path& folder);

/// The entries of `run` whose names pass is_run_file_name(), sorted by name.
std::vector<Path> run_files_in(const Path& run);

/// The run's epoch files, finished models and former best models. Each list has the oldest first.
std::vector<Path> epoch_files_in(const Path& run);
std::vector<Path> finished_files_in(const Path& run);
std::vector<Path> former_best_files_in(const Path& run);

/// The first that exists of the run's final model, latest epoch file, latest finished model and best model.
std::optional<Path> latest_model_in(const Path& run);

struct RunModel {
  Path file;
  const char* kind;  ///< the file's description in messages, such as "best model"
};

/// The model file to use when a user names a run folder. It is the first that exists of the best model, the final
/// model, the latest finished model, the latest epoch file and the checkpoint.
std::optional<RunModel> model_of_run(const Path& run);

/// Opens the model_of_run() of a run folder, and prints a note that names the file. A job may still be writing in the
/// folder. Any other path goes to open_weights().
SafetensorsFile open_model(const Path& path);

struct FoundCheckpoint {
  Path path;
  SafetensorsFile file;
  std::optional<Error> damage;  ///< if `file` is the previous checkpoint, what is wrong with the latest
};

/// Opens the run's latest undamaged checkpoint. Nullopt if the run has no checkpoint. Throws Error if all are damaged.
std::optional<FoundCheckpoint> find_checkpoint(const Path& run);

/// The hint for a run that has no checkpoint to go on from.
std::string hint_without_checkpoint(const Path& run);

/// Deletes the temporary files that killed jobs left in a run folder. No other job may be writing in the folder.
void remove_leftovers(const Path& run);

}  // namespace convoy
