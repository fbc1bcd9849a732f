#include "queues/task_lock.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <mntent.h>

#include <cerrno>
#include <memory>

#include "base/error.h"

namespace convoy {

std::optional<TaskLock> TaskLock::take(const Path& folder, bool waits) {
  std::error_code reported_below;
  std::filesystem::create_directories(folder, reported_below);
  const Path path = folder / kClaimFile;
  const int descriptor = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor < 0) throw system_error("write into", folder);
  File file(descriptor, path.string());
  struct flock whole {};
  whole.l_type = F_WRLCK;
  while (fcntl(descriptor, waits ? F_OFD_SETLKW : F_OFD_SETLK, &whole) != 0) {
    if (errno == EINTR) continue;
    if (!waits && (errno == EACCES || errno == EAGAIN)) return std::nullopt;
    throw Error(fmt::format("{}, and jobs need locks to share work", system_error("lock", folder).what()),
                "use a folder on another file system; Lustre must be mounted with flock");
  }
  refresh_nfs_cache(folder);
  return TaskLock(std::move(file));
}

void require_locks_between_hosts(const Path& folder, const Path& mount_table) {
  const std::unique_ptr<FILE, int (*)(FILE*)> table(setmntent(mount_table.c_str(), "r"), endmntent);
  const std::string place = (std::filesystem::weakly_canonical(std::filesystem::absolute(folder)) / "").string();
  std::string deepest;
  std::string local_option;
  while (const mntent* mount = table ? getmntent(table.get()) : nullptr) {
    const std::string root = (Path(mount->mnt_dir) / "").string();
    if (!place.starts_with(root) || root.size() < deepest.size()) continue;
    deepest = root;
    local_option.clear();
    for (const char* option : {"localflock", "local_lock=posix", "local_lock=all", "nolock"}) {
      if (hasmntopt(mount, option) != nullptr) local_option = option;
    }
  }
  if (local_option.empty()) return;
  throw Error(
      fmt::format("{} is mounted with {}, so jobs on two hosts could take the same work", deepest, local_option),
      "choose a folder on another file system with -o, or run one job at a time with --parallel 1");
}

void refresh_nfs_cache(const Path& folder) {
  std::error_code absent;
  const std::filesystem::directory_iterator opened(folder, absent);
}

}  // namespace convoy
