#pragma once

#include "base/io/file.h"
#include "base/io/unfinished.h"

namespace convoy {

constexpr const char* kFolderLockFile = ".convoy-lock";

/// Keeps other processes from writing to a folder while this object lives. The lock is an fcntl lock on a hidden file,
/// so it works over NFS and dies with its process.
class FolderLock {
 public:
  /// Throws Error at once if another process holds the folder.
  explicit FolderLock(const Path& folder);

 private:
  File file_;
  Unfinished name_;  // the lock file, which is removed while the lock is still held
};

}  // namespace convoy
