#pragma once

#include <optional>

#include "base/io/file.h"

namespace convoy {

constexpr const char* kClaimFile = ".convoy-claim";

/// The sole right to the work in a folder, among the jobs of all hosts. It is a lock on an open file: it ends with the
/// last process that has that file, and it also keeps out other claims of the same process.
class TaskLock {
 public:
  /// These make the folder, and throw Error if its file system has no locks.
  static std::optional<TaskLock> try_take(const Path& folder) { return take(folder, false); }
  static TaskLock wait_for(const Path& folder) { return take(folder, true).value(); }

  /// For a program that is to share the claim.
  int descriptor() const { return file_.descriptor(); }

 private:
  explicit TaskLock(File file) : file_(std::move(file)) {}
  static std::optional<TaskLock> take(const Path& folder, bool waits);

  File file_;
};

/// Throws Error if `folder`, which need not exist yet, is on a mount whose locks hold only within one host.
void require_locks_between_hosts(const Path& folder, const Path& mount_table = "/proc/self/mounts");

/// Has NFS forget which of the folder's files it has found absent.
void look_afresh(const Path& folder);

}  // namespace convoy
