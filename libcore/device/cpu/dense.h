#pragma once

#include <memory>

#include "device/kernel.h"

// Dense layers, built on multiply_strip(). A batch uses each weight only a few times, so the weights are packed a block
// at a time, as they are used, and no packed copy goes through main memory.

namespace convoy::cpu {

/// Makes the kernel for a forward pass or for Pass::BackwardData.
std::unique_ptr<Kernel> make_dense_product(const KernelSpec& spec);
KernelCut cut_of_dense_product(const KernelSpec& spec);

/// Makes the kernel for Pass::BackwardWeights of a dense layer, or of a convolution that applies one to each pixel.
std::unique_ptr<Kernel> make_dense_weight_kernel(const KernelSpec& spec);
KernelCut cut_of_dense_weights(const KernelSpec& spec);

}  // namespace convoy::cpu
