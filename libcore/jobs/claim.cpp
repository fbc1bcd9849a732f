#include "jobs/claim.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <cerrno>

#include "base/error.h"

namespace convoy {

std::optional<Claim> Claim::take(const Path& folder, bool waits) {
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
  look_afresh(folder);
  return Claim(std::move(file));
}

void look_afresh(const Path& folder) {
  std::error_code absent;
  const std::filesystem::directory_iterator opened(folder, absent);
}

}  // namespace convoy
