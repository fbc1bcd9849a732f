#pragma once

#include "device/cuda/dnn_call.h"
#include "device/cuda/kernels.h"

// A device's cuDNN handle, and its choice of algorithms. Both functions may allocate and wait.

namespace convoy::cuda {

/// Returns the context's cuDNN handle, which the first call creates.
cudnnHandle_t open_dnn(const Context& context);

/// Chooses an algorithm for `call`, and runs it once to be sure that it works. The context caches the choice for each
/// shape. Throws Error if no algorithm works; `subject` names the convolution in the message.
ConvAlgorithm choose_algorithm(const Context& context, DnnCall& call, const std::string& subject);

}  // namespace convoy::cuda
