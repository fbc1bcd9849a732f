#pragma once

#include <memory>
#include <stdexcept>

#include "device/kernel.h"

namespace convoy::cpu {

std::unique_ptr<Kernel> make_kernel(const Dense& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const Conv& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const MaxPool& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const AvgPool& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const Activation& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const Dropout& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const Flatten& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const Add& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const Multiply& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const Concat& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const BatchNorm& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const Loss& op, const KernelSpec& spec);

template <typename Rules>
std::unique_ptr<Kernel> make_kernel(const Rules& op, const KernelSpec& /*spec*/) {
  throw std::logic_error("no kernel for " + op.describe());
}

}  // namespace convoy::cpu
