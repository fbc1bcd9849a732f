#pragma once

#include <optional>

#include "base/io/file.h"

namespace convoy {

constexpr const char* kClaimFile = ".convoy-claim";

/// An exclusive lock on the work in a folder, among the jobs of all hosts. It is an open file description lock: it ends
/// with the last process that has the file open, and it also excludes other TaskLocks in the same process.
class TaskLock {
 public:
  /// try_take() and wait_for() create the folder, and throw Error if its file system has no locks.
  static std::optional<TaskLock> try_take(const Path& folder) { return take(folder, false); }
  static TaskLock wait_for(const Path& folder) { return take(folder, true).value(); }

  /// A child process shares the lock by inheriting this descriptor.
  int descriptor() const { return file_.descriptor(); }

 private:
  explicit TaskLock(File file) : file_(std::move(file)) {}
  static std::optional<TaskLock> take(const Path& folder, bool waits);

  File file_;
};

/// Throws Error if `folder`, which need not exist yet, is on a mount whose locks hold only within one host.
void require_locks_between_hosts(const Path& folder, const Path& mount_table = "/proc/self/mounts");

/// Makes NFS drop its cached lookups of absent files in `folder`, so that files made by other hosts show.
void refresh_nfs_cache(const Path& folder);

}  // namespace convoy
