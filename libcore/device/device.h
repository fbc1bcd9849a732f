#pragma once

#include <memory>
#include <span>
#include <string>

#include "base/names.h"
#include "device/kernel.h"
#include "device/optimizer.h"

namespace convoy {

/// Allocations, and the tensors within them, start at multiples of this.
constexpr int64_t kDeviceAlignment = 64;

/// A block of a device's memory, which only that device may read or write.
class DeviceBuffer {
 public:
  using Release = void (*)(std::byte*);

  DeviceBuffer() = default;
  DeviceBuffer(std::byte* memory, Release release) : memory_(memory, release) {}

  std::byte* bytes() const { return memory_.get(); }
  float* floats() const { return reinterpret_cast<float*>(memory_.get()); }

 private:
  std::unique_ptr<std::byte, Release> memory_{nullptr, nullptr};
};

/// Where arithmetic is done. Any thread may call any function, on memory that no other thread is writing.
class Device {
 public:
  virtual ~Device() = default;

  /// Such as "cpu (AVX2)".
  virtual std::string describe() const = 0;

  /// Readies the calling thread to make and run kernels, which may then use `threads` threads.
  virtual void enter_worker(int threads) const = 0;

  /// Filled with zeros.
  virtual DeviceBuffer allocate(int64_t bytes) const = 0;
  virtual void clear(std::span<float> values) const = 0;
  virtual void upload(std::span<const float> source, float* destination) const = 0;
  virtual void download(const float* source, std::span<float> destination) const = 0;

  virtual std::unique_ptr<Kernel> make_kernel(const KernelSpec& spec) const = 0;

  /// Adds `slice` of each of `others`, in order, to that of `total`. Returns the sum of the squares of the result,
  /// which is not finite if any value is not.
  virtual double reduce(float* total, std::span<const float* const> others, Range slice) const = 0;

  virtual void update(const UpdateRule& rule, const UpdateArrays& arrays, Range slice) const = 0;
};

enum class DeviceKind : uint8_t { Auto, Cpu, Reference };
constexpr EnumNames<DeviceKind, 3> kDeviceNames{{"auto", "cpu", "reference"}};

std::unique_ptr<Device> make_device(DeviceKind kind);

}  // namespace convoy
