#include "base/io/folder_lock.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <cerrno>

#include "base/error.h"
#include "base/io/console.h"

namespace convoy {
namespace {

File take_lock(const Path& folder) {
  const Path path = folder / kFolderLockFile;
  while (true) {
    const int descriptor = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor < 0) throw system_error("write into", folder);
    File file(descriptor, path.string());
    struct flock whole {};
    whole.l_type = F_WRLCK;
    if (fcntl(descriptor, F_SETLK, &whole) != 0) {
      if (errno == EACCES || errno == EAGAIN) {
        throw Error(fmt::format("another job is writing to {}", folder.string()),
                    "wait for it to end, or give this one its own folder with -o");
      }
      warn(fmt::format("the file system of {} has no locks, so let no other job write there", folder.string()));
      return file;
    }
    // The last holder may have removed the file between our open and our lock.
    struct stat held {};
    struct stat named {};
    if (fstat(descriptor, &held) != 0) throw system_error("lock", folder);
    if (stat(path.c_str(), &named) == 0 && held.st_ino == named.st_ino) return file;
  }
}

}  // namespace

FolderLock::FolderLock(const Path& folder) : file_(take_lock(folder)), name_(folder / kFolderLockFile) {}

}  // namespace convoy
