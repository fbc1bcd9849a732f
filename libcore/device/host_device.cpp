#include "device/host_device.h"

#include <sys/mman.h>

#include <cstring>
#include <new>

namespace convoy {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;
constexpr int64_t kLeastMappedBytes = int64_t{256} << 10;

/// Describes an mmap() region. Stored just before the memory that allocate() returns.
struct Mapping {
  void* start;
  size_t bytes;
};

void unmap(std::byte* memory) {
  const Mapping mapping = reinterpret_cast<Mapping*>(memory)[-1];
  munmap(mapping.start, mapping.bytes);
}

}  // namespace

// Large blocks get fresh pages, which the operating system places near the thread that first writes them. They are huge
// pages where possible, since a convolution's strides would otherwise keep missing the TLB.
DeviceBuffer HostDevice::allocate(int64_t bytes) const {
  if (bytes < kLeastMappedBytes) {
    auto* memory = static_cast<std::byte*>(operator new (bytes, std::align_val_t{kDeviceAlignment}));
    std::memset(memory, 0, bytes);
    return {memory, [](std::byte* allocated) { operator delete (allocated, std::align_val_t{kDeviceAlignment}); }};
  }
  Mapping mapping{nullptr, bytes + kHugePage};
  mapping.start = mmap(nullptr, mapping.bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping.start == MAP_FAILED) throw std::bad_alloc();
  const size_t lead = kHugePage - reinterpret_cast<uintptr_t>(mapping.start) % kHugePage;
  std::byte* memory = static_cast<std::byte*>(mapping.start) + lead;
  madvise(memory, bytes, MADV_HUGEPAGE);
  reinterpret_cast<Mapping*>(memory)[-1] = mapping;
  return {memory, unmap};
}

}  // namespace convoy
