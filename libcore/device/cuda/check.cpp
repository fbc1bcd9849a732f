#include "device/cuda/check.h"

#include <fmt/format.h>

#include "base/error.h"

namespace convoy::cuda {

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Clears the error, or the next launch would be blamed for it.
  const char* hint = kFaultHint;
  if (status == cudaErrorMemoryAllocation) hint = kMemoryHint;
  if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorUnsupportedPtxVersion)
    hint = "build convoy with this GPU in CMAKE_CUDA_ARCHITECTURES; below compute capability 7.5 that takes CUDA 12";
  throw Error(fmt::format("CUDA failed to {}: {}", action, cudaGetErrorString(status)), hint);
}

}  // namespace convoy::cuda
