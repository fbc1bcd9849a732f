#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/io/file.h"
#include "model/safetensors.h"

// The names in a run folder, for the tool that writes one and those that read one.

namespace convoy {

constexpr const char* kConfigFile = "config.toml";
constexpr const char* kMetricsFile = "metrics.jsonl";
constexpr const char* kFinalModelFile = "model.safetensors";
constexpr const char* kBestModelFile = "best.safetensors";
constexpr const char* kCheckpointFile = "resume.safetensors";
constexpr const char* kPreviousCheckpointFile = "resume-previous.safetensors";
constexpr const char* kRoundsFile = "rounds.json";  // in place of the config file, for a run in parts
constexpr const char* kTaskLogFile = "train.log";   // of a trial or a part
constexpr const char* kSweepFile = "sweep.json";    // in the folder that holds the trials

/// Starts the last line of a run's config file, and so shows that the file is whole.
constexpr const char* kIdentityMark = "# run ";

// A file of a run that is set aside keeps its name after one of these.
constexpr const char* kAbandonedPrefix = "abandoned-";  // an epoch file from after the checkpoint that a job resumed
constexpr const char* kDamagedPrefix = "damaged-";

/// A subfolder that exists only while a run's files move into another, or back.
constexpr const char* kMovingFolder = ".moving-run";

/// Throws Error if the folder has one of these files, which mark another kind of work than is about to go there.
void refuse_other_work(const Path& folder, std::initializer_list<const char*> marks);

/// The steps in the checkpoint that the run would resume from, or 0. It never throws.
int64_t saved_steps(const Path& run);

/// "epoch-0001.safetensors"
std::string epoch_file_name(int64_t epoch);

/// The epoch in a name from epoch_file_name().
std::optional<int64_t> epoch_of_file(const std::string& name);

/// "finished-STEP.safetensors" and "best-STEP.safetensors": a final model before an extension, and a best model before
/// a change of the validation data. A second model of one step is "finished-STEP-2.safetensors".
std::string finished_file_name(int64_t step, int64_t copy = 1);
std::string former_best_file_name(int64_t step, int64_t copy = 1);

/// Where the run that --force has replaced waits for its successor to finish. `number` counts from 1.
Path replaced_run_folder(const Path& run, int64_t number);

/// Those that exist, oldest first.
std::vector<Path> replaced_runs_in(const Path& run);

/// Of a run in parts. It holds the round's parts, and then their average under the final model's name.
Path round_folder(const Path& run, int64_t round);

/// Whether `train` writes a file of this name.
bool is_run_file_name(const std::string& name);

/// The text of a run's config file. Throws Error, which names the file, if it is missing or not whole.
std::string read_whole_config(const Path& run);
bool has_whole_config(const Path& run);

/// Whether a folder holds a run, and no data set.
bool is_run_folder(const Path& folder);

/// Whatever has a name that is_run_file_name(), in order.
std::vector<Path> run_files_in(const Path& run);

/// These give the oldest first.
std::vector<Path> epoch_files_in(const Path& run);
std::vector<Path> finished_files_in(const Path& run);
std::vector<Path> former_best_files_in(const Path& run);

/// The final model; or else the latest epoch file, the latest finished model or the best one.
std::optional<Path> latest_model_in(const Path& run);

struct RunModel {
  Path file;
  const char* kind;  ///< what to call it
};

/// The file that stands for a run folder. That is the first that it has of: its best model, its final one, the latest
/// that it had before an extension, its latest epoch file, and its checkpoint.
std::optional<RunModel> model_of_run(const Path& run);

/// Opens the model_of_run() of a folder, and says which that is; a job may be writing there. Any other path goes to
/// open_weights().
SafetensorsFile open_model(const Path& path);

struct FoundCheckpoint {
  Path path;
  SafetensorsFile file;
  std::optional<Error> damage;  ///< of the latest checkpoint, if this is the one before it
};

/// The run's latest checkpoint that is whole, or nothing if the run has no such file. Throws Error if all are damaged.
std::optional<FoundCheckpoint> find_checkpoint(const Path& run);

/// The hint for a run that has no checkpoint to go on from.
std::string hint_without_checkpoint(const Path& run);

}  // namespace convoy
