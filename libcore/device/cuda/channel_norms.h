#pragma once

#include "device/cuda/kernels.h"

namespace convoy::cuda {

/// How a norm's passes differ from batch norm's in training.
enum class NormForm : uint8_t {
  Batch,
  Running,  ///< it goes by the running statistics, which no gradient passes through
  Group,    ///< the gradient statistics are of the gradient times the weight; a null weight is 1, and a null bias 0
};

/// One pass of batch norm, with the operands that BatchNorm describes. Group norm is built of these too.
std::unique_ptr<Kernel> make_norm_pass(Pass pass, NormForm form, double epsilon, const KernelSpec& spec,
                                       const Context& context);

}  // namespace convoy::cuda
