#include "stand_in/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "stand_in/calls.h"
#include "stand_in/settings.h"

namespace stand_in {
namespace {

constexpr size_t kAlignment = 256;
constexpr size_t kGuardBytes = size_t{1} << 16;
constexpr size_t kHugePageBytes = size_t{1} << 21;
constexpr size_t kRegionBytes = size_t{1} << 38;

size_t round_up(size_t value, size_t unit) { return (value + unit - 1) / unit * unit; }
size_t page_bytes() { return sysconf(_SC_PAGESIZE); }

/// Addresses that are handed out once. What is not allocated maps an empty file, so that it faults even while one
/// mprotect has opened the allocations around it.
class Region {
 public:
  bool holds(const void* pointer) const { return base_ != nullptr && overlap(pointer, 1, base_, kRegionBytes); }

  /// Readable and writable pages with a guard on both sides, or null.
  std::byte* take(size_t bytes) {
    if (base_ == nullptr && !reserve()) return nullptr;
    if (bytes + kGuardBytes + kHugePageBytes > kRegionBytes - used_) return nullptr;
    // protect() takes time for each page, so large allocations get huge ones where the system has them.
    const bool is_large = bytes >= kHugePageBytes;
    if (is_large) used_ += -reinterpret_cast<uintptr_t>(base_ + used_) % kHugePageBytes;
    std::byte* pages = base_ + used_;
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE;
    if (mmap(pages, bytes, PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED) return nullptr;
    if (is_large) madvise(pages, bytes, MADV_HUGEPAGE);
    used_ += bytes + kGuardBytes;
    if (runs_.empty() || runs_.rbegin()->second + kGuardBytes != pages) runs_[pages] = pages;
    runs_.rbegin()->second = pages + bytes;
    return pages;
  }

  void give_back(std::byte* pages, size_t bytes) {
    // At this offset the mapping merges with its neighbours.
    if (mmap(pages, bytes, PROT_NONE, MAP_SHARED | MAP_FIXED, empty_file_, pages - base_) == MAP_FAILED) std::abort();
    const auto run = std::prev(runs_.upper_bound(pages));
    if (run->second != pages + bytes) runs_[pages + bytes + kGuardBytes] = run->second;
    run->second = pages - kGuardBytes;
    if (run->first == pages) runs_.erase(run);
  }

  void protect(int protection) const {
    for (const auto& [begin, end] : runs_) {
      if (mprotect(begin, end - begin, protection) != 0) std::abort();
    }
  }

 private:
  bool reserve() {
    if (empty_file_ < 0) empty_file_ = memfd_create("stand-in guard", MFD_CLOEXEC);
    void* base = mmap(nullptr, kRegionBytes, PROT_NONE, MAP_SHARED, empty_file_, 0);
    if (base == MAP_FAILED) return false;
    base_ = static_cast<std::byte*>(base);
    return true;
  }

  std::byte* base_ = nullptr;
  size_t used_ = kGuardBytes;
  int empty_file_ = -1;
  std::map<std::byte*, std::byte*> runs_;  ///< of live neighbours, so that what was freed costs protect() nothing
};

struct Memory {
  Region on_device;
  Region pinned;
  std::map<const std::byte*, std::shared_ptr<Allocation>> allocations;
  std::map<int, size_t> used_by_device;
  int accesses = 0;
  struct sigaction earlier_segv {};
  struct sigaction earlier_bus {};
};

Memory& memory() { return immortal<Memory>(); }
Region& region_of(int device) { return device == kPinned ? memory().pinned : memory().on_device; }
bool is_ours(const void* pointer) { return memory().on_device.holds(pointer) || memory().pinned.holds(pointer); }

/// Says what happened, and lets the instruction fault again under the handler that was there before.
void explain_fault(int signal, siginfo_t* info, void* /*context*/) {
  if (info->si_code > 0 && is_ours(info->si_addr)) {
    const bool by_host = memory().accesses == 0 && memory().on_device.holds(info->si_addr);
    const std::string_view message = by_host ? "stand-in: misuse: host code touched device memory\n"
                                             : "stand-in: misuse: an access outside every live allocation\n";
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, message.data(), message.size());
  }
  sigaction(signal, signal == SIGSEGV ? &memory().earlier_segv : &memory().earlier_bus, nullptr);
  if (info->si_code <= 0) raise(signal);  // It was sent, so it will not come again.
}

void explain_faults() {
  struct sigaction action {};
  action.sa_sigaction = explain_fault;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, &memory().earlier_segv);
  sigaction(SIGBUS, &action, &memory().earlier_bus);
}

/// The allocation that `pointer` is in or just past, or null.
std::shared_ptr<Allocation> allocation_around(const void* pointer) {
  const auto* address = static_cast<const std::byte*>(pointer);
  auto next = memory().allocations.upper_bound(address);
  if (next == memory().allocations.begin()) return nullptr;
  const std::shared_ptr<Allocation>& allocation = (--next)->second;
  return address <= allocation->start + allocation->bytes ? allocation : nullptr;
}

/// Heaps and stacks lie high, where a count or a pair of small numbers is most unlikely to name a mapped page.
bool is_host_address(std::byte* pointer) {
  const auto value = reinterpret_cast<uintptr_t>(pointer);
  unsigned char resident = 0;
  return value >> 44 != 0 && value >> 48 == 0 && mincore(pointer - value % page_bytes(), 1, &resident) == 0;
}

}  // namespace

DeviceAccess::DeviceAccess() {
  if (memory().accesses++ == 0) memory().on_device.protect(PROT_READ | PROT_WRITE);
}

DeviceAccess::~DeviceAccess() {
  if (--memory().accesses == 0) memory().on_device.protect(PROT_NONE);
}

size_t free_bytes(int device) { return settings().device_bytes - memory().used_by_device[device]; }

void* allocate(size_t bytes, int device) {
  static std::once_flag handlers;
  std::call_once(handlers, explain_faults);
  if (bytes > (device == kPinned ? page_bytes() * sysconf(_SC_PHYS_PAGES) : free_bytes(device))) return nullptr;
  const size_t padded = round_up(bytes, kAlignment);
  const size_t mapped = round_up(bytes, page_bytes());
  std::byte* pages = region_of(device).take(mapped);
  if (pages == nullptr) return nullptr;
  std::memset(pages, kGarbage, mapped);
  if (device != kPinned && memory().accesses == 0) mprotect(pages, mapped, PROT_NONE);
  std::byte* start = pages + mapped - padded;  // As near to the guard as the alignment allows.
  memory().allocations[start] = std::make_shared<Allocation>(Allocation{start, bytes, device});
  memory().used_by_device[device] += padded;
  return start;
}

void release(Allocation& allocation) {
  const size_t padded = round_up(allocation.bytes, kAlignment);
  const size_t mapped = round_up(allocation.bytes, page_bytes());
  std::byte* pages = allocation.start + padded - mapped;
  mprotect(pages, mapped, PROT_READ);
  const auto written = [](std::byte value) { return value != std::byte{kGarbage}; };
  const bool overrun = std::any_of(pages, allocation.start, written) ||
                       std::any_of(allocation.start + allocation.bytes, pages + mapped, written);
  region_of(allocation.device).give_back(pages, mapped);
  allocation.live = false;
  memory().used_by_device[allocation.device] -= padded;
  memory().allocations.erase(allocation.start);
  if (overrun) throw Misuse{fmt::format("something wrote just outside this allocation of {} bytes", allocation.bytes)};
}

std::shared_ptr<Allocation> allocation_starting_at(const void* pointer) {
  std::shared_ptr<Allocation> allocation = allocation_around(pointer);
  return allocation && allocation->start == pointer ? allocation : nullptr;
}

std::shared_ptr<Allocation> locate(const void* pointer, size_t bytes, std::string_view what) {
  if (pointer == nullptr) throw Misuse{fmt::format("{} is null", what)};
  if (!is_ours(pointer)) return nullptr;
  std::shared_ptr<Allocation> allocation = allocation_around(pointer);
  if (!allocation) throw Misuse{fmt::format("{} points to freed memory, or outside its allocation", what)};
  const size_t offset = static_cast<const std::byte*>(pointer) - allocation->start;
  if (bytes > allocation->bytes - offset) {
    throw Misuse{fmt::format("{} spans {} bytes from byte {} of an allocation of only {}", what, bytes, offset,
                             allocation->bytes)};
  }
  return allocation;
}

std::shared_ptr<Allocation> locate_on_device(const void* pointer, size_t bytes, int device, std::string_view what) {
  std::shared_ptr<Allocation> allocation = locate(pointer, bytes, what);
  if (!allocation || allocation->device == kPinned) throw Misuse{fmt::format("{} is in host memory", what)};
  if (allocation->device != device) {
    throw Misuse{fmt::format("{} is on device {}, but the work is on device {}", what, allocation->device, device)};
  }
  return allocation;
}

Allocations locate_arguments(std::span<const std::byte> arguments, int device) {
  Allocations found;
  for (size_t offset = 0; offset + sizeof(void*) <= arguments.size(); offset += sizeof(void*)) {
    std::byte* pointer = nullptr;
    std::memcpy(&pointer, &arguments[offset], sizeof(void*));
    if (!is_ours(pointer) && !is_host_address(pointer)) continue;
    const std::string what = fmt::format("the pointer at byte {} of the kernel's arguments", offset);
    // Kernels can reach pinned memory, at the host's address for it.
    found.push_back(memory().pinned.holds(pointer) ? locate(pointer, 0, what)
                                                   : locate_on_device(pointer, 0, device, what));
  }
  return found;
}

bool overlap(const void* first, size_t first_bytes, const void* second, size_t second_bytes) {
  const auto a = reinterpret_cast<uintptr_t>(first);
  const auto b = reinterpret_cast<uintptr_t>(second);
  return first_bytes != 0 && second_bytes != 0 && (a < b ? b - a < first_bytes : a - b < second_bytes);
}

}  // namespace stand_in
