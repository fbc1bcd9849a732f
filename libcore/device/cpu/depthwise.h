#pragma once

#include <memory>

#include "device/kernel.h"

// The backward passes of a convolution of each channel by itself, where oneDNN has only kernels that are 5 to 20
// times slower: for the weights of a window larger than 3x3, and for anything with dilation.

namespace convoy::cpu {

bool own_depthwise_pays(const Conv& op, const KernelSpec& spec);

std::unique_ptr<Kernel> make_depthwise_kernel(const Conv& op, const KernelSpec& spec);

}  // namespace convoy::cpu
