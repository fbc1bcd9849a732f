#pragma once

#include <memory>
#include <string>

#include "device/kernel.h"

// Convolution by oneDNN's primitives.

namespace convoy::cpu {

std::unique_ptr<Kernel> make_primitive_kernel(const Conv& op, const KernelSpec& spec);

/// It rounds both factors of every product to bf16. What it reads, sums and writes is float. The spec may be a dense
/// layer's, if `op` is 1x1.
std::unique_ptr<Kernel> make_bf16_kernel(const Conv& op, const KernelSpec& spec);

}  // namespace convoy::cpu
