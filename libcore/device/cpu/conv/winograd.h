#pragma once

#include <memory>

#include "device/kernel.h"

// A 3x3 convolution of stride 1 by Winograd's algorithm. Its error is a few millionths of the largest output.

namespace convoy::cpu {

/// Whether the Winograd kernels can run the convolution, and are expected to beat oneDNN's for the calling worker.
bool winograd_pays(const Conv& op, const KernelSpec& spec);

std::unique_ptr<Kernel> make_winograd_kernel(const Conv& op, const KernelSpec& spec);

}  // namespace convoy::cpu
