#include "comm/allreduce/shared_block.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace convoy {

std::unique_ptr<SharedBlock> SharedBlock::make(size_t size) {
  // `ulimit -f` applies to a memfd too, and exceeding it raises a signal.
  if (rlimit largest_file{}; getrlimit(RLIMIT_FSIZE, &largest_file) != 0 || size > largest_file.rlim_cur)
    return nullptr;
  const int descriptor = memfd_create("convoy", MFD_CLOEXEC);
  if (descriptor < 0) return nullptr;
  std::unique_ptr<SharedBlock> block(new SharedBlock(descriptor));
  if (ftruncate(descriptor, static_cast<off_t>(size)) != 0 || !block->map()) return nullptr;
  return block;
}

std::unique_ptr<SharedBlock> SharedBlock::find(const Address& address) {
  const std::string path = fmt::format("/proc/{}/fd/{}", address.process, address.descriptor);
  // In another container the same id belongs to another process, whose files must not be opened.
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || status.st_dev != address.device || status.st_ino != address.inode)
    return nullptr;
  const int descriptor = open(path.c_str(), O_RDWR | O_CLOEXEC);
  if (descriptor < 0) return nullptr;
  std::unique_ptr<SharedBlock> block(new SharedBlock(descriptor));
  if (!block->map()) return nullptr;
  return block;
}

SharedBlock::SharedBlock(int descriptor) : address_{getpid(), descriptor} {}

SharedBlock::~SharedBlock() {
  if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
  close(address_.descriptor);
}

bool SharedBlock::map() {
  struct stat status {};
  if (fstat(address_.descriptor, &status) != 0) return false;
  address_.device = status.st_dev;
  address_.inode = status.st_ino;
  const auto size = static_cast<size_t>(status.st_size);
  void* start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, address_.descriptor, 0);
  if (start == MAP_FAILED) return false;
  bytes_ = {static_cast<std::byte*>(start), size};
  return true;
}

bool SharedBlock::reserve(size_t offset, size_t size) const {
  while (fallocate(address_.descriptor, 0, static_cast<off_t>(offset), static_cast<off_t>(size)) != 0) {
    if (errno != EINTR) return false;
  }
  return true;
}

}  // namespace convoy
