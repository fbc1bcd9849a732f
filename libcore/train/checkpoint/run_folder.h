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

/// The point in a run at which a job resumes.
struct ResumePoint {
  int64_t steps = 0;
  int64_t whole_epochs = 0;
  int64_t metrics_bytes = 0;
  bool keeps_final_model = false;  ///< set if the job will not change the final model's weights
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
  /// Makes and locks the folder. Throws Error if it holds a run and `earlier` is Refuse. `keep` is the number of epoch
  /// files to keep.
  RunFolder(Path folder, EarlierRun earlier, int64_t keep);

  const Path& path() const { return folder_; }

  /// Begins a new run. An earlier one moves to a subfolder at the first write().
  void start(const std::string& config, const RunIdentity& identity);

  /// Resumes the run from a checkpoint. Files of later steps are set aside, and later lines are cut from the log. A
  /// final model is renamed after its step, unless `point` keeps it.
  void resume(const std::string& config, const RunIdentity& identity, const ResumePoint& point);

  /// Writes the files under temporary names, and renames them only when all are on the disk. The order is: the models,
  /// `lines` added to the log, the checkpoint, and last the final model. Then removes the oldest epoch files.
  void write(std::vector<NewRunFile> files, const std::string& lines);

  int64_t log_bytes() const { return metrics_ ? metrics_->size() : 0; }

  /// The loss in the last log line that resume() kept, or 0.
  double last_logged_loss() const { return last_logged_loss_; }

  /// Sets the latest checkpoint aside, so that the one before it is the latest again.
  void abandon_checkpoint();

  /// Removes all but the config file, for a run that has recorded nothing sound.
  void clear();

  /// Returns `file_name(step, copy)` for the first `copy` that names no existing file.
  std::string free_name(std::string (*file_name)(int64_t, int64_t), int64_t step) const;

  /// For a run that has finished: removes the runs that it replaced, and epoch files beyond --keep.
  void finish();

  /// For a job that has failed: puts back the run that --force replaced, and warns. If the failed run has a checkpoint,
  /// it moves to a subfolder, which is returned.
  std::optional<Path> restore_earlier_run();

 private:
  /// For --resume without a checkpoint. Throws Error unless the folder has no models, or holds this same run with at
  /// most one milestone to lose.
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
  std::optional<std::string> waiting_config_;  // the config, while an earlier run still has the folder
  bool has_replaced_ = false;
  std::optional<File> metrics_;
  double last_logged_loss_ = 0;
  std::deque<int64_t> epochs_;            // epochs that have a file, oldest first
  std::deque<int64_t> abandoned_epochs_;  // epochs that have an abandoned file, oldest first
};

}  // namespace convoy
