#pragma once

#include <memory>

#include "base/function_ref.h"
#include "device/kernel.h"

namespace convoy::cpu {

constexpr int64_t kConvolvedRows = 64;

/// Runs a dense layer's forward pass or Pass::BackwardData, without its Fusion, as a 1x1 convolution whose pixels are
/// kConvolvedRows samples. That number is fixed, so that a sample's bits do not depend on how many others there are.
std::unique_ptr<Kernel> dense_as_convolution(const KernelSpec& spec,
                                             FunctionRef<std::unique_ptr<Kernel>(const KernelSpec&)> make);

}  // namespace convoy::cpu
