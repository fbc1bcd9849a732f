#pragma once

#include "device/cuda/kernels.h"

namespace convoy::cuda {

/// Makes a kernel that copies `sample_values` activations per sample, unchanged.
std::unique_ptr<Kernel> make_copy(Role from, Role to, int64_t sample_values, const Context& context);

}  // namespace convoy::cuda
