#pragma once

#include <memory>

#include "device/kernel.h"

// The CPU's dense layers, built on multiply_strip(). They read their weights in place, because for one batch, packing
// costs more than it saves.

namespace convoy::cpu {

/// With `is_bf16`, both factors are rounded to bf16 and then multiplied as floats, which is exact.
std::unique_ptr<Kernel> make_dense_kernel(const Dense& op, const KernelSpec& spec, bool is_bf16);

KernelCut cut_of_dense(const KernelSpec& spec);

}  // namespace convoy::cpu
