#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "device/kernel.h"

namespace convoy::cpu {

/// One way to run a convolution or a dense layer.
struct Algorithm {
  std::string_view name;
  std::unique_ptr<Kernel> (*make)(const KernelSpec& spec);
  KernelCut cut;
};

/// The algorithms that can run `spec`, with the likely winner first. They round differently, so the order follows from
/// rules on the spec alone, and never from timings or the number of threads.
std::vector<Algorithm> algorithms_for(const KernelSpec& spec);

/// The first of algorithms_for(), unless the spec names another.
Algorithm algorithm_for(const KernelSpec& spec);

/// Whether the algorithm that bf16 would get uses bf16 instructions. The others widen their factors.
bool multiplies_in_bf16(KernelSpec spec);

// Direct convolution, built on multiply_strip(). Vectors run along the result's channels, so they are
// full even in a first layer that has one or three input channels.

/// Whether the direct kernels can run the convolution: moderate padding, and offsets that fit in 32 bits.
bool direct_fits(const Conv& op, const KernelSpec& spec);

/// Makes the kernel for a forward pass or for Pass::BackwardData.
std::unique_ptr<Kernel> make_direct_kernel(const Conv& op, const KernelSpec& spec);
KernelCut cut_of_direct(const KernelSpec& spec);

std::unique_ptr<Kernel> make_direct_weight_kernel(const Conv& op, const KernelSpec& spec);
KernelCut cut_of_direct_weights(const Conv& op, const KernelSpec& spec);

// Depthwise convolution, in which each channel is convolved by itself.

bool is_depthwise(const Conv& op, const KernelSpec& spec);

std::unique_ptr<Kernel> make_depthwise_kernel(const Conv& op, const KernelSpec& spec);

// A 3x3 convolution of stride 1 by Winograd's algorithm. Its error is a few millionths of the largest output.

/// Whether the Winograd kernels can run the convolution, and are expected to beat the direct ones.
bool winograd_pays(const Conv& op, const KernelSpec& spec);

std::unique_ptr<Kernel> make_winograd_kernel(const Conv& op, const KernelSpec& spec);
KernelCut cut_of_winograd(const Conv& op, const KernelSpec& spec);

// A 3-D convolution: by Winograd's algorithm if it is 3x3x3 of stride 1, and otherwise through the 2-D kernels.

bool winograd_pays(const Conv3d& op, const KernelSpec& spec);

std::unique_ptr<Kernel> make_winograd_volume_kernel(const KernelSpec& spec);
std::unique_ptr<Kernel> make_sliced_kernel(const KernelSpec& spec);

// A convolution's backward passes for an output gradient that is mostly zeros, as it is before a max-pool. The kernels
// are correct for any gradient, and take time in proportion to its non-zero values.

/// Whether the zero-skipping kernels can run the convolution, and are expected to beat the direct ones.
bool skipping_zeros_pays(const Conv& op, const KernelSpec& spec);

std::unique_ptr<Kernel> make_zero_skipping_kernel(const Conv& op, const KernelSpec& spec);

}  // namespace convoy::cpu
