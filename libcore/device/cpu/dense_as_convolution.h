#pragma once

#include <memory>

#include "device/wrapped_kernel.h"

namespace convoy::cpu {

constexpr int64_t kConvolvedRows = 64;
constexpr int64_t kConvolvedColumns = 128;

/// Runs a dense layer's forward pass or Pass::BackwardData as 1x1 convolutions, each of which takes kConvolvedRows
/// samples as its pixels and gives kConvolvedColumns results. Those sizes are fixed, so that no cut into tasks changes
/// a bit.
std::unique_ptr<Kernel> dense_as_convolution(const KernelSpec& spec, KernelMaker make);

}  // namespace convoy::cpu
