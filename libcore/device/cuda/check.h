#pragma once

#include <cuda_runtime_api.h>

namespace convoy::cuda {

/// Throws Error, "CUDA failed to `action`: ...", unless `status` is success.
void check(cudaError_t status, const char* action);

}  // namespace convoy::cuda
