#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>
#include <span>

namespace stand_in {

/// What a kernel launch is to the stand-in: `kernel` joins the stream like any other work, and may touch device memory
/// when it runs. `arguments` are the bytes of what it captured, without padding, to be searched for host pointers.
cudaError_t launch(cudaStream_t stream, std::function<void()> kernel, std::span<const std::byte> arguments);

}  // namespace stand_in
