#pragma once

#include <memory>
#include <span>
#include <string>

#include "base/names.h"
#include "device/kernel.h"
#include "device/sparse_prefix_kernel.h"

#include "base/function_ref.h"
#include "optim/optimizer.h"

namespace convoy {

/// Allocations, and the tensors within them, start at multiples of this many bytes. The pieces that a chain of calls
/// cuts from a tensor need not.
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

/// The precision of activations, and of the factors in convolutions and dense layers. Weights, their gradients and all
/// sums stay in float.
enum class Precision : uint8_t { F32, Bf16, F16 };
constexpr EnumNames<Precision, 3> kPrecisionNames{{"f32", "bf16", "f16"}};

class Accelerator;
class ThreadPool;

/// A processor that does arithmetic, with its memory. Any thread may call any function, provided that no other thread
/// is writing the same memory.
class Device {
 public:
  virtual ~Device() = default;

  /// A name for the log, such as "cpu (AVX2)".
  virtual std::string describe() const = 0;

  /// Readies the calling thread to make and run kernels, which may then use `threads` threads.
  virtual void enter_worker(int threads) const = 0;

  /// Calls `task` for each of `items`, side by side if the calling worker has several threads.
  virtual void run_on_threads(Range items, FunctionRef<void(int)> task) const {
    for (int64_t item = items.begin; item < items.end; ++item) task(static_cast<int>(item));
  }

  /// Measures the peak FLOP/s of the pool's workers, with `threads` threads each. Returns 0 if it is unknown.
  virtual double measure_peak_flops(ThreadPool& /*workers*/, int /*threads*/) const { return 0; }

  /// The new memory is filled with zeros.
  virtual DeviceBuffer allocate(int64_t bytes) const = 0;
  virtual void clear(std::span<float> values) const = 0;
  virtual void upload(std::span<const float> source, float* destination) const = 0;
  virtual void download(const float* source, std::span<float> destination) const = 0;

  /// Makes a device array readable by the host. Returns `array` itself if possible, or else a copy in `spare`.
  virtual std::span<const float> readable(std::span<const float> array, std::vector<float>& spare) const {
    spare.resize(array.size());
    download(array.data(), spare);
    return spare;
  }

  /// Whether activations are kept in 16 bits, two to a float's space. upload_activations() and download_activations()
  /// then convert them.
  virtual bool has_narrow_activations() const { return false; }
  virtual void upload_activations(std::span<const float> source, void* destination) const {
    upload(source, static_cast<float*>(destination));
  }
  virtual void download_activations(const void* source, std::span<float> destination) const {
    download(static_cast<const float*>(source), destination);
  }

  /// Whether, among narrow activations, a dense layer can give the loss floats, and a max-pool's record can have 16
  /// bits.
  virtual bool mixes_types() const { return false; }

  /// Whether the device works in f32, and would multiply about twice as fast for `spec` in bf16.
  virtual bool gains_by_bf16(const KernelSpec& /*spec*/) const { return false; }

  /// Whether the device's kernels accept a Fusion, and are faster on a few samples at a time.
  virtual bool fuses() const { return false; }

  /// Throws Error if the device cannot run `spec`.
  virtual std::unique_ptr<Kernel> make_kernel(const KernelSpec& spec) const = 0;

  virtual KernelCut cut_of(const KernelSpec& /*spec*/) const { return {}; }

  /// Null unless the device can run the first layers of a network on sparse samples.
  virtual const SparseOps* sparse() const { return nullptr; }

  /// Adds each of `others`, in order, to `total`, within `slice`. Returns the sum of the squares of the result, which
  /// is not finite if any value is not.
  virtual double reduce(float* total, std::span<const float* const> others, Range slice) const = 0;

  double sum_of_squares(const float* values, Range slice) const {
    return reduce(const_cast<float*>(values), {}, slice);
  }

  /// Sets `count` values of `sum` to `one + other`, or to `one` if `other` is null. `sum` may be `one`.
  virtual void add(const float* one, const float* other, int64_t count, float* sum) const {
    if (sum != one) {
      clear({sum, sum + count});
      reduce(sum, {&one, 1}, {0, count});
    }
    if (other != nullptr) reduce(sum, {&other, 1}, {0, count});
  }

  virtual void update(const UpdateRule& rule, const UpdateArrays& arrays, Range slice) const = 0;

  /// As update(). Returns whether the gradient was finite.
  virtual bool checked_update(const UpdateRule& rule, const UpdateArrays& arrays, Range slice) const {
    update(rule, arrays, slice);
    return std::isfinite(sum_of_squares(arrays.gradient, slice));
  }

  /// Null if the device computes in the host's memory, on the calling thread.
  virtual const Accelerator* accelerator() const { return nullptr; }
};

enum class DeviceKind : uint8_t { Auto, Cpu, Cuda, Reference };
constexpr EnumNames<DeviceKind, 4> kDeviceNames{{"auto", "cpu", "cuda", "reference"}};

struct DeviceRequest {
  Precision precision = Precision::F32;
  int local_rank = 0;             ///< the rank's index on its host; a host's ranks take its GPUs in turn
  bool is_deterministic = false;  ///< no kernel is chosen by timing, or sums in an order that varies
};

/// A quick test of whether this host could have a GPU.
bool has_cuda_driver();

/// Throws Error if this host has no such device, or if the device lacks the precision. Auto gives the CPU. To prefer a
/// GPU, use choose_device().
std::unique_ptr<Device> make_device(DeviceKind kind, const DeviceRequest& request = {});

}  // namespace convoy
