#include "base/io/disk_reserve.h"

#include <fmt/format.h>
#include <sys/statvfs.h>

#include "base/error.h"
#include "base/text.h"

namespace convoy {

DiskReserve::DiskReserve(const Path& folder) : probe_(File::temporary(folder)), reserve_(free_bytes() / 10) {}

// A file system that does not report its free space gives 0, and so gets no reserve.
int64_t DiskReserve::free_bytes() const {
  struct statvfs status {};
  return fstatvfs(probe_.descriptor(), &status) == 0 ? static_cast<int64_t>(status.f_bavail * status.f_frsize) : 0;
}

void DiskReserve::check(const std::string& input) const {
  if (free_bytes() >= reserve_) return;
  throw Error(fmt::format("{} has not ended, and {} would fill the disk, which has under {} left", input, probe_.name(),
                          bytes_text(reserve_)),
              "check that the input ends; if it does, give it as a file or use a larger disk");
}

}  // namespace convoy
