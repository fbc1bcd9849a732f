#pragma once

#include "device/cuda/kernels.h"

namespace convoy::cuda {

/// A kernel that copies activations as they are, `sample_values` for each sample.
std::unique_ptr<Kernel> make_copy(Role from, Role to, int64_t sample_values, const Context& context);

}  // namespace convoy::cuda
