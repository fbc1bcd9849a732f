#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/io/folder_lock.h"
#include "base/io/output_file.h"
#include "train/checkpoint/checkpoint.h"

namespace convoy {

/// What to do with a run that a folder holds already.
enum class EarlierRun : uint8_t { Refuse, Replace, Resume };

/// Where in its history a job takes up a run.
struct ResumePoint {
  int64_t steps = 0;
  int64_t whole_epochs = 0;
  int64_t metrics_bytes = 0;
  bool keeps_final_model = false;  ///< since the job will not change its weights
  std::vector<std::string> damaged_files;
};

/// A file for RunFolder::write(). `write` also gets the file's path, for messages.
struct NewRunFile {
  std::string name;
  std::function<void(OutputFile&, const std::string&)> write;
};

/// The folder that a run writes, on rank 0. Nothing in it is replaced or removed before its successor is on the disk,
/// and a run that fails before its first write() leaves the folder as it found it.
class RunFolder {
 public:
  /// Makes and locks the folder. Throws Error if it holds a run that is refused. It keeps `keep` epoch files.
  RunFolder(Path folder, EarlierRun earlier, int64_t keep);

  const Path& path() const { return folder_; }

  /// Begins a new run. An earlier one moves to a subfolder at the first write().
  void start(const std::string& config, const RunIdentity& identity);

  /// Goes on with the run from a checkpoint. What the folder has of later steps is set aside, or cut from the log, and
  /// a final model takes the name of its step.
  void resume(const std::string& config, const RunIdentity& identity, const ResumePoint& point);

  /// Writes the files aside, and only when all are on the disk gives them their names: first the models, then, after
  /// adding `lines` to the log, the checkpoint, and last the final model. Then removes the oldest epoch files.
  void write(std::vector<NewRunFile> files, const std::string& lines);

  int64_t log_bytes() const { return metrics_ ? metrics_->size() : 0; }

  /// Of the last line that resume() kept, or 0.
  double last_logged_loss() const { return last_logged_loss_; }

  /// Sets the latest checkpoint aside, so that the one before it is the latest again.
  void abandon_checkpoint();

  /// Removes all but the config file, for a run that has recorded nothing sound.
  void clear();

  /// The first name of a kept model of this step that no file has.
  std::string free_name(std::string (*file_name)(int64_t, int64_t), int64_t step) const;

  /// For a run that has finished: removes the runs that it replaced.
  void finish();

  /// For a job that has failed: puts back the run that --force made it replace, and says so. Returns the folder that
  /// this run then has, if it has a checkpoint.
  std::optional<Path> restore_earlier_run();

 private:
  /// Throws Error unless starting again costs no more than the first milestone of this same run.
  void check_restart(const RunIdentity& identity) const;

  void take_over();
  void resume_config(const std::string& text) const;
  void resume_log(const ResumePoint& point);
  void retire_final_model(int64_t steps) const;
  void rename_file(const std::string& from, const std::string& to) const;
  void append_to_log(const std::string& lines, bool sync);
  void prune_epoch_files(int64_t latest);

  Path folder_;
  EarlierRun earlier_;
  int64_t keep_;
  NewFolders folders_;
  std::optional<FolderLock> lock_;
  std::optional<Unfinished> early_config_;
  std::optional<std::string> waiting_config_;  // while an earlier run still has the folder
  bool has_replaced_ = false;
  std::optional<File> metrics_;
  double last_logged_loss_ = 0;
  std::deque<int64_t> epochs_;            // that have a file, oldest first
  std::deque<int64_t> abandoned_epochs_;  // likewise
};

}  // namespace convoy
