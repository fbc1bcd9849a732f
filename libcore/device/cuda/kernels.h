#pragma once

#include <cuda_runtime_api.h>

#include <memory>

#include "device/device.h"

namespace convoy::cuda {

struct Blas;
struct Dnn;

/// What a device's kernels share. It outlives them.
struct Context {
  cudaStream_t stream = nullptr;
  Precision precision = Precision::F32;
  bool is_deterministic = false;  ///< algorithms are chosen by rule, not by timing, and repeat their bits
  int compute_capability = 0;     ///< such as 90

  /// Made by the first kernel that needs them, since each takes a good part of a second.
  mutable std::shared_ptr<Blas> blas;
  mutable std::shared_ptr<Dnn> dnn;
};

/// Filled with zeros, in the order of the context's stream.
DeviceBuffer allocate(const Context& context, int64_t bytes);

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

}  // namespace convoy::cuda
