#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/folder_lock.h"
#include "base/unfinished.h"
#include "model/model.h"

namespace convoy {

/// The folder that a run writes, on rank 0. A run that fails before its first result leaves the folder as it found it,
/// and an earlier run is replaced only once a new model is on the disk.
class RunFolder {
 public:
  /// Makes and locks the folder. Throws Error if it holds a run and `force` is not set. It keeps `keep` epoch files.
  RunFolder(Path folder, std::string config, int64_t keep, bool force);

  /// Adds one line to the metrics.
  void log(const std::string& line);

  void save(const std::string& name, const ModelInfo& info, std::span<const float> weights);

  /// Saves the file of the epoch in the model's provenance, and then deletes the oldest ones.
  void save_epoch(const ModelInfo& info, std::span<const float> weights);

 private:
  std::vector<Path> files_of_runs() const;

  /// Puts this run in the place of any earlier one, whose files go, but for `saved`, which is ours already.
  void claim(const std::string& saved);

  Path folder_;
  std::string config_;
  int64_t keep_;
  NewFolders folders_;
  std::optional<FolderLock> lock_;
  std::optional<Unfinished> early_config_;
  std::optional<File> metrics_;
  std::string unlogged_;  // lines that wait for an earlier run to be replaced
};

}  // namespace convoy
