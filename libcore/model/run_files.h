#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/file.h"
#include "model/safetensors.h"

// The names in a run folder, for the tool that writes one and those that read one.

namespace convoy {

constexpr const char* kConfigFile = "config.toml";
constexpr const char* kMetricsFile = "metrics.jsonl";
constexpr const char* kFinalModelFile = "model.safetensors";
constexpr const char* kBestModelFile = "best.safetensors";
constexpr const char* kCheckpointFile = "resume.safetensors";
constexpr const char* kRoundsFile = "rounds.json";  // in place of the config file, for a run in parts
constexpr const char* kTaskLogFile = "train.log";   // of a trial or a part
constexpr const char* kSweepFile = "sweep.json";    // in the folder that holds the trials

/// Throws Error if the folder has one of these files, which mark another kind of work than is about to go there.
void refuse_other_work(const Path& folder, std::initializer_list<const char*> marks);

/// What marks a file as the checkpoint after this many steps.
Metadata checkpoint_metadata(int64_t step);

bool is_checkpoint(const SafetensorsFile& file);

/// Throws Error unless the file is a checkpoint in a format that we read.
int64_t checkpoint_step(const SafetensorsFile& file);

/// "epoch-0001.safetensors"
std::string epoch_file_name(int64_t epoch);

/// Of a run in parts. It holds the round's parts, and then their average under the final model's name.
Path round_folder(const Path& run, int64_t round);

/// Whether `train` writes a file of this name.
bool is_run_file_name(const std::string& name);

/// Whether a folder holds a run, and no data set.
bool is_run_folder(const Path& folder);

/// Oldest first.
std::vector<Path> epoch_files_in(const Path& run);

/// `path` itself, or for a run folder its best model, else its final one. The choice is said.
Path model_at(const Path& path);

}  // namespace convoy
