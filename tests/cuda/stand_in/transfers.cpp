// The runtime's calls that allocate, free, copy and fill.

#include <cstring>

#include "stand_in/calls.h"
#include "stand_in/settings.h"
#include "stand_in/streams.h"

namespace stand_in {
namespace {

void allocate_into(void** out, size_t bytes, int device) {
  require(out != nullptr, cudaErrorInvalidValue, "the place for the result is null");
  forbid_during_capture();
  *out = bytes == 0 ? nullptr : allocate(bytes, device);
  require(bytes == 0 || *out != nullptr, cudaErrorMemoryAllocation, "too little memory is left");
}

void free_allocation(void* pointer, bool pinned) {
  if (pointer == nullptr) return;
  const std::shared_ptr<Allocation> allocation = allocation_starting_at(pointer);
  if (!allocation || (allocation->device == kPinned) != pinned) {
    throw Misuse{fmt::format("the pointer is not a live result of {}", pinned ? "cudaMallocHost" : "cudaMalloc")};
  }
  synchronize_device(pinned ? current_device() : allocation->device);
  release(*allocation);
}

bool is_on_device(const std::shared_ptr<Allocation>& allocation) { return allocation && allocation->device != kPinned; }

const char* kind_of(const std::shared_ptr<Allocation>& allocation) {
  return is_on_device(allocation) ? "device" : allocation ? "pinned" : "pageable";
}

void copy_async(void* to, const void* from, size_t bytes, cudaMemcpyKind kind, Stream& stream) {
  const std::shared_ptr<Allocation> target = locate(to, bytes, "the destination");
  const std::shared_ptr<Allocation> source = locate(from, bytes, "the source");
  const bool to_device = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice;
  const bool from_device = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice;
  if (kind != cudaMemcpyDefault && (to_device != is_on_device(target) || from_device != is_on_device(source))) {
    throw Misuse{
        fmt::format("the direction does not fit a copy from {} to {} memory", kind_of(source), kind_of(target))};
  }
  if (overlap(to, bytes, from, bytes)) throw Misuse{"the source and the destination overlap"};

  const bool host_waits = !target || (!is_on_device(target) && !is_on_device(source));
  if (stream.capture && (!source || !target)) {
    break_capture(*stream.capture, cudaErrorStreamCaptureUnsupported, "a copy of pageable memory may have to wait");
  }
  // Pageable memory is staged before the call returns, though it has then not reached the device.
  std::shared_ptr<std::vector<char>> staged;
  if (!source && !host_waits) {
    const auto* first = static_cast<const char*>(from);
    staged = std::make_shared<std::vector<char>>(first, first + bytes);
  }
  Allocations uses{target, source};
  std::erase(uses, nullptr);
  const auto copy = [=] { std::memcpy(to, staged ? staged->data() : from, bytes); };
  const NodePtr node = append(stream, std::make_shared<Work>(plain_work("cudaMemcpyAsync", uses, copy)));

  const std::string name = fmt::format("copies_{}_to_{}", kind_of(source), kind_of(target));
  if (stream.capture) return tally(fmt::format("{}_captured", name));
  tally_copy(name, stream.number);
  if (host_waits) host_wait({node});
}

}  // namespace
}  // namespace stand_in

using namespace stand_in;

cudaError_t cudaMalloc(void** devPtr, size_t size) {
  return runtime_call(__func__, [&] { allocate_into(devPtr, size, current_device()); });
}

cudaError_t cudaMallocHost(void** ptr, size_t size) {
  return runtime_call(__func__, [&] { allocate_into(ptr, size, kPinned); });
}

/// The header's typed cudaMallocHost calls this one.
cudaError_t cudaHostAlloc(void** pHost, size_t size, unsigned int flags) {
  return runtime_call(__func__, [&] {
    const unsigned known = cudaHostAllocPortable | cudaHostAllocMapped | cudaHostAllocWriteCombined;
    require((flags & ~known) == 0, cudaErrorInvalidValue, "unknown flags");
    allocate_into(pHost, size, kPinned);
  });
}

cudaError_t cudaFree(void* devPtr) {
  return runtime_call(__func__, [&] { free_allocation(devPtr, false); });
}

cudaError_t cudaFreeHost(void* ptr) {
  return runtime_call(__func__, [&] { free_allocation(ptr, true); });
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return runtime_call(__func__, [&] {
    if (free != nullptr) *free = free_bytes(current_device());
    if (total != nullptr) *total = settings().device_bytes;
  });
}

cudaError_t cudaMemcpyAsync(void* dst, const void* src, size_t count, cudaMemcpyKind kind, cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    require(static_cast<unsigned>(kind) <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection, "no such direction");
    const std::shared_ptr<Stream> queue = find_stream(stream);
    if (count != 0) copy_async(dst, src, count, kind, *queue);
  });
}

cudaError_t cudaMemsetAsync(void* devPtr, int value, size_t count, cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    const std::shared_ptr<Stream> queue = find_stream(stream);
    if (count == 0) return;
    const Allocations uses{locate_on_device(devPtr, count, queue->device, "the destination")};
    const auto fill = [=] { std::memset(devPtr, value, count); };
    append(*queue, std::make_shared<Work>(plain_work("cudaMemsetAsync", uses, fill)));
  });
}
