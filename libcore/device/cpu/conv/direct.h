#pragma once

#include <memory>

#include "device/kernel.h"

// Any convolution without groups, as products of strips. Vectors run along the result's channels, so a first layer with
// one or three channels fills them as well as any.

namespace convoy::cpu {

bool direct_fits(const Conv& op, const KernelSpec& spec);

/// The forward pass, or the backward one for the data.
std::unique_ptr<Kernel> make_direct_kernel(const Conv& op, const KernelSpec& spec);

std::unique_ptr<Kernel> make_direct_weight_kernel(const Conv& op, const KernelSpec& spec);

}  // namespace convoy::cpu
