#pragma once

#include <memory>

#include "base/error.h"
#include "device/kernel.h"

namespace convoy::cpu {

std::unique_ptr<Kernel> make_kernel(const Dense& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const Conv& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const MaxPool& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const AvgPool& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const Activation& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const Dropout& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const Flatten& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const Reshape& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const Transpose& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const Pad& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const Add& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const Multiply& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const Concat& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const Constant& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const BatchNorm& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const LayerNorm& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const GroupNorm& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const Softmax& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const Loss& op, const KernelSpec& spec);

/// For an op that the CPU has no kernel for.
template <typename AnyOp>
std::unique_ptr<Kernel> make_kernel(const AnyOp& op, const KernelSpec& /*spec*/) {
  throw Error("the cpu device cannot run " + op.describe(), "use --device reference");
}

}  // namespace convoy::cpu
