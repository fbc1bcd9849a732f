#pragma once

#include <memory>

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
std::unique_ptr<Kernel> make_kernel(const Conv3d& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const ConvTranspose& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const ConvTranspose3d& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const MaxPool3d& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const AvgPool3d& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const MaskedAvgPool& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const MaskedMaxPool& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const Resize& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const Embedding& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const Attention& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const Rotary& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const Positions& op, const KernelSpec& spec);
std::unique_ptr<Kernel> make_kernel(const TokenPool& op, const KernelSpec& spec);

}  // namespace convoy::cpu
