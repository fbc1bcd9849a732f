#pragma once

#include "device/cuda/dnn_call.h"
#include "device/cuda/kernels.h"

// A device's cuDNN handle, and its choice of algorithms. Both functions may allocate and wait.

namespace convoy::cuda {

/// The context's handle, which the first call makes.
cudnnHandle_t open_dnn(const Context& context);

/// An algorithm that has run `call` once. Each shape is decided only once for a context. Throws Error if there is none;
/// the message calls the convolution `subject`.
ConvAlgorithm choose_algorithm(const Context& context, DnnCall& call, const std::string& subject);

}  // namespace convoy::cuda
