#pragma once

#include <memory>

#include "device/kernel.h"

// The parts of a Fusion, for kernels that do not do them themselves.

namespace convoy::cpu {

/// Applies the spec's Epilogue in a pass of its own.
std::unique_ptr<Kernel> with_epilogue(std::unique_ptr<Kernel> kernel, const KernelSpec& spec);

/// The convolution that is left once the spec's batch norm has been folded into it.
KernelSpec without_folded_norm(KernelSpec spec);

/// Gives `kernel`, which is for that convolution, its weight and bias.
std::unique_ptr<Kernel> with_folded_norm(std::unique_ptr<Kernel> kernel, const KernelSpec& spec);

}  // namespace convoy::cpu
