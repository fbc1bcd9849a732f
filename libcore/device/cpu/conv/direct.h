#pragma once

#include <memory>

#include "device/kernel.h"

// Direct convolution without groups, built on multiply_strip(). Vectors run along the result's channels, so they are
// full even in a first layer that has one or three input channels.

namespace convoy::cpu {

/// Whether the direct kernels can run the convolution: no groups, moderate padding, and offsets that fit in 32 bits.
bool direct_fits(const Conv& op, const KernelSpec& spec);

/// Makes the kernel for a forward pass or for Pass::BackwardData.
std::unique_ptr<Kernel> make_direct_kernel(const Conv& op, const KernelSpec& spec);

std::unique_ptr<Kernel> make_direct_weight_kernel(const Conv& op, const KernelSpec& spec);

}  // namespace convoy::cpu
