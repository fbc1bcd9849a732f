#pragma once

#include <memory>

#include "device/kernel.h"

// Convolution by oneDNN's primitives.

namespace convoy::cpu {

/// Whether the processor has AVX512-BF16, and whether it has AMX too.
bool has_bf16_instructions();
bool has_amx();

std::unique_ptr<Kernel> make_primitive_kernel(const Conv& op, const KernelSpec& spec);

}  // namespace convoy::cpu
