#pragma once

#include "device/cuda/kernels.h"

namespace convoy::cuda {

/// How a norm's passes differ from batch norm's in training.
enum class NormForm : uint8_t {
  Batch,
  Running,  ///< Uses the running statistics, through which no gradient passes.
  /// Group norm. Its gradient statistics are of the gradient times the weight. A null weight means 1, and a null bias
  /// 0.
  Group,
};

/// Makes one pass of batch norm, with the operands that BatchNorm describes. Group norm is built from these passes too.
std::unique_ptr<Kernel> make_norm_pass(Pass pass, NormForm form, double epsilon, const KernelSpec& spec,
                                       const Context& context);

}  // namespace convoy::cuda
