#pragma once

#include <memory>

#include "device/kernel.h"

// Convolution by oneDNN's primitives.

namespace convoy::cpu {

std::unique_ptr<Kernel> make_primitive_kernel(const Conv& op, const KernelSpec& spec);

/// Makes a kernel that rounds both factors of every product to bf16. Its inputs, sums and outputs are float. `spec` may
/// be a dense layer's, if `op` is a 1x1 convolution.
std::unique_ptr<Kernel> make_bf16_kernel(const Conv& op, const KernelSpec& spec);

}  // namespace convoy::cpu
