#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <span>
#include <vector>

#include "device/device.h"

namespace convoy::cuda {

struct Blas;
struct Dnn;

/// The state that a CUDA device's kernels share. It must outlive them.
struct Context {
  cudaStream_t stream = nullptr;
  Precision precision = Precision::F32;
  bool is_deterministic = false;  ///< Whether to choose only deterministic algorithms, by rule and not by timing.
  int compute_capability = 0;     ///< Such as 90 for 9.0.

  /// The cuBLAS and cuDNN handles. The first kernel that needs one creates it, since each takes a good part of a
  /// second.
  mutable std::shared_ptr<Blas> blas;
  mutable std::shared_ptr<Dnn> dnn;
};

/// Allocates GPU memory, and queues its zeroing on the context's stream.
DeviceBuffer allocate(const Context& context, int64_t bytes);

/// Allocates GPU memory that holds `values`, and waits for the copy.
DeviceBuffer copy_to_device(const Context& context, std::span<const std::byte> values);

template <typename Item>
DeviceBuffer copy_to_device(const Context& context, const std::vector<Item>& values) {
  return copy_to_device(context, std::as_bytes(std::span(values)));
}

// Making a kernel may allocate and wait. Its run() and pack() only queue work on the context's stream.

std::unique_ptr<Kernel> make_kernel(const Dense& op, const KernelSpec& spec, const Context& context);
std::unique_ptr<Kernel> make_kernel(const Conv& op, const KernelSpec& spec, const Context& context);
std::unique_ptr<Kernel> make_kernel(const MaxPool& op, const KernelSpec& spec, const Context& context);
std::unique_ptr<Kernel> make_kernel(const AvgPool& op, const KernelSpec& spec, const Context& context);
std::unique_ptr<Kernel> make_kernel(const Activation& op, const KernelSpec& spec, const Context& context);
std::unique_ptr<Kernel> make_kernel(const Dropout& op, const KernelSpec& spec, const Context& context);
std::unique_ptr<Kernel> make_kernel(const Flatten& op, const KernelSpec& spec, const Context& context);
std::unique_ptr<Kernel> make_kernel(const Reshape& op, const KernelSpec& spec, const Context& context);
std::unique_ptr<Kernel> make_kernel(const Transpose& op, const KernelSpec& spec, const Context& context);
std::unique_ptr<Kernel> make_kernel(const Pad& op, const KernelSpec& spec, const Context& context);
std::unique_ptr<Kernel> make_kernel(const Add& op, const KernelSpec& spec, const Context& context);
std::unique_ptr<Kernel> make_kernel(const Multiply& op, const KernelSpec& spec, const Context& context);
std::unique_ptr<Kernel> make_kernel(const Concat& op, const KernelSpec& spec, const Context& context);
std::unique_ptr<Kernel> make_kernel(const Constant& op, const KernelSpec& spec, const Context& context);
std::unique_ptr<Kernel> make_kernel(const BatchNorm& op, const KernelSpec& spec, const Context& context);
std::unique_ptr<Kernel> make_kernel(const LayerNorm& op, const KernelSpec& spec, const Context& context);
std::unique_ptr<Kernel> make_kernel(const GroupNorm& op, const KernelSpec& spec, const Context& context);
std::unique_ptr<Kernel> make_kernel(const Softmax& op, const KernelSpec& spec, const Context& context);
std::unique_ptr<Kernel> make_kernel(const Loss& op, const KernelSpec& spec, const Context& context);
std::unique_ptr<Kernel> make_kernel(const Conv3d& op, const KernelSpec& spec, const Context& context);
std::unique_ptr<Kernel> make_kernel(const ConvTranspose& op, const KernelSpec& spec, const Context& context);
std::unique_ptr<Kernel> make_kernel(const ConvTranspose3d& op, const KernelSpec& spec, const Context& context);
std::unique_ptr<Kernel> make_kernel(const MaxPool3d& op, const KernelSpec& spec, const Context& context);
std::unique_ptr<Kernel> make_kernel(const AvgPool3d& op, const KernelSpec& spec, const Context& context);
std::unique_ptr<Kernel> make_kernel(const MaskedAvgPool& op, const KernelSpec& spec, const Context& context);
std::unique_ptr<Kernel> make_kernel(const MaskedMaxPool& op, const KernelSpec& spec, const Context& context);
std::unique_ptr<Kernel> make_kernel(const Resize& op, const KernelSpec& spec, const Context& context);
std::unique_ptr<Kernel> make_kernel(const Embedding& op, const KernelSpec& spec, const Context& context);
std::unique_ptr<Kernel> make_kernel(const Attention& op, const KernelSpec& spec, const Context& context);
std::unique_ptr<Kernel> make_kernel(const Rotary& op, const KernelSpec& spec, const Context& context);
std::unique_ptr<Kernel> make_kernel(const Positions& op, const KernelSpec& spec, const Context& context);
std::unique_ptr<Kernel> make_kernel(const TokenPool& op, const KernelSpec& spec, const Context& context);

}  // namespace convoy::cuda
