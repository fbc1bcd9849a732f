#pragma once

// Device memory and pinned memory. Callers hold the lock.

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace stand_in {

/// Bytes of this value are a NaN in every floating-point type, and -1 as an index.
inline constexpr int kGarbage = 0xFF;
inline constexpr int kPinned = -1;

struct Allocation {
  std::byte* start;
  size_t bytes;
  int device;  // Or kPinned.
  bool live = true;
};

using Allocations = std::vector<std::shared_ptr<Allocation>>;

/// Null when the device, or the host, has too little left.
void* allocate(size_t bytes, int device);
void release(Allocation& allocation);
size_t free_bytes(int device);

/// The allocation that starts at `pointer`, or null.
std::shared_ptr<Allocation> allocation_starting_at(const void* pointer);

/// The allocation that holds all these bytes, or null for the host's pageable memory. Anything else is a Misuse.
std::shared_ptr<Allocation> locate(const void* pointer, size_t bytes, std::string_view what);

/// The same, but only memory of this device will do.
std::shared_ptr<Allocation> locate_on_device(const void* pointer, size_t bytes, int device, std::string_view what);

/// The allocations into which a kernel's arguments point. A pointer that the device cannot follow is a Misuse.
Allocations locate_arguments(std::span<const std::byte> arguments, int device);

bool overlap(const void* first, size_t first_bytes, const void* second, size_t second_bytes);

/// Device memory can be touched only while one of these lives.
class DeviceAccess {
 public:
  DeviceAccess();
  ~DeviceAccess();
  DeviceAccess(const DeviceAccess&) = delete;
  DeviceAccess& operator=(const DeviceAccess&) = delete;
};

}  // namespace stand_in
