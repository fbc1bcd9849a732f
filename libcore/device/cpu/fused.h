#pragma once

#include <memory>

#include "device/wrapped_kernel.h"

// Wrappers that apply a Fusion for kernels that do not apply it themselves.

namespace convoy::cpu {

/// Wraps `kernel` so that the spec's Epilogue runs after it, as a separate pass over the result.
std::unique_ptr<Kernel> with_epilogue(std::unique_ptr<Kernel> kernel, const KernelSpec& spec);

/// Makes a kernel from one that knows no Fusion::adds_bias. The bias is added in a pass of its own, and in float, so
/// that the result is rounded once.
std::unique_ptr<Kernel> with_bias_pass(const KernelSpec& spec, KernelMaker make);

/// The spec of the plain convolution, with a bias, that remains once the batch norm has been folded into the weights.
KernelSpec without_folded_norm(KernelSpec spec);

/// Wraps `kernel`, which was made for without_folded_norm(spec), so that it gets the folded weight and bias.
std::unique_ptr<Kernel> with_folded_norm(std::unique_ptr<Kernel> kernel, const KernelSpec& spec);

}  // namespace convoy::cpu
