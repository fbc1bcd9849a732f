#pragma once

#include <memory>

#include "device/kernel.h"

// A convolution's backward passes for an output gradient that is mostly zeros, as it is before a max-pool. The kernels
// are correct for any gradient, and take time in proportion to its non-zero values.

namespace convoy::cpu {

/// Whether the zero-skipping kernels can run the convolution, and are expected to beat oneDNN's for the calling worker.
bool skipping_zeros_pays(const Conv& op, const KernelSpec& spec);

std::unique_ptr<Kernel> make_zero_skipping_kernel(const Conv& op, const KernelSpec& spec);

}  // namespace convoy::cpu
