#pragma once

#include <optional>
#include <vector>

#include "base/function_ref.h"
#include "base/io/folder_lock.h"
#include "base/io/unfinished.h"
#include "ingest/output/splits.h"

namespace convoy {

/// The folder, or the stream, that `shard` writes to. If the command fails, the folder is left as it was found.
class DatasetFolder {
 public:
  /// Makes and locks the folder. Throws Error if it already holds a data set and `force` is not set, if one of `inputs`
  /// would be replaced, or if splits of another command would be left beside the new ones.
  DatasetFolder(Path folder, const std::vector<Split>& splits, bool force, const std::vector<Path>& inputs);

  bool is_stream() const { return !lock_; }

  /// Where temporary files go: beside the output, whose disk must be large enough anyway.
  Path scratch() const { return is_stream() ? Path() : folder_; }

  Path folder_of(const Split& split) const { return split.name.empty() ? folder_ : folder_ / split.name; }
  Path shard_path(const Split& split, int64_t index, int64_t count) const;

  /// Replaces the folder's earlier data set with the `written` shards. `commit` must give them their final names.
  void publish(const std::vector<Path>& written, FunctionRef<void()> commit) const;

 private:
  void find_earlier(const std::vector<Split>& splits);

  Path folder_;
  NewFolders folders_;
  std::optional<FolderLock> lock_;
  std::vector<Path> earlier_;
};

}  // namespace convoy
