#pragma once

#include <cuda_runtime_api.h>

namespace convoy::cuda {

constexpr const char* kMemoryHint = "lower --micro-batch, or see with nvidia-smi what else uses the GPU";
constexpr const char* kFaultHint = "see whether nvidia-smi reports a fault; --device cpu needs no GPU";

/// Throws Error, "CUDA failed to `action`: ...", unless `status` is success.
void check(cudaError_t status, const char* action);

}  // namespace convoy::cuda
