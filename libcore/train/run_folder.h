#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/folder_lock.h"
#include "base/function_ref.h"
#include "base/unfinished.h"
#include "train/checkpoint.h"

namespace convoy {

/// What to do with a run that a folder holds already.
enum class EarlierRun : uint8_t { Refuse, Replace, Resume };

/// The folder that a run writes, on rank 0. A run that fails before its first result leaves the folder as it found it,
/// and an earlier run is replaced only once a new model is on the disk.
class RunFolder {
 public:
  /// Makes and locks the folder. Throws Error if it holds a run that is refused. It keeps `keep` epoch files.
  RunFolder(Path folder, const std::string& config, const RunIdentity& identity, int64_t keep, EarlierRun earlier);

  /// The file to resume from, if that is wanted and there is one.
  std::optional<Path> checkpoint() const;

  /// Goes on with the run from its checkpoint, at which the metrics had this length.
  void reopen(int64_t metrics_bytes);

  bool has_final_model() const;

  /// Saves the checkpoint, with the length of the metrics, which reach the disk first. Unless it is that of a finished
  /// run, any final model then goes.
  void commit(CheckpointInfo info, const ModelInfo& model, const Plan& plan, const SavedArrays& arrays);

  /// Adds one line to the metrics.
  void log(const std::string& line);

  void save(const std::string& name, const ModelInfo& info, std::span<const float> weights);

  /// Saves the file of the epoch in the model's provenance, and then deletes the oldest ones.
  void save_epoch(const ModelInfo& info, std::span<const float> weights);

  /// Also deletes the files of later epochs, which a job that was killed may have left.
  void save_final(const ModelInfo& info, std::span<const float> weights);

 private:
  /// Throws Error unless starting again costs no more than the first milestone of this same run.
  void check_restart(const std::vector<Path>& earlier) const;

  /// Has `write` make the file `name`, which never stands among the files of an earlier run.
  void put(const std::string& name, FunctionRef<void(const Path&)> write);

  std::vector<Path> files_of_runs() const;

  /// Puts this run in the place of any earlier one, whose files go, but for `saved`, which is ours already.
  void claim(const std::string& saved);
  void open_metrics();
  void log_waiting_lines();

  Path folder_;
  std::string identity_line_;  // ends the config file, and tells which run a folder without a checkpoint holds
  std::string config_;
  int64_t keep_;
  bool resumes_ = false;
  NewFolders folders_;
  std::optional<FolderLock> lock_;
  std::optional<Unfinished> early_config_;
  std::optional<File> metrics_;
  std::string unlogged_;  // lines that wait for an earlier run to be replaced
};

}  // namespace convoy
