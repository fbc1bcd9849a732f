#pragma once

#include <cstdint>

namespace convoy::cuda {

/// Kernels count in 32 bits, in which a GPU divides several times faster.
using Index = uint32_t;

/// The most values in a tensor of a micro-batch, for us as for cuDNN.
constexpr int64_t kMostValues = (int64_t{1} << 31) - 1;

constexpr Index kWarpLanes = 32;

/// Throws Error if `count` is beyond kMostValues.
Index narrow_count(int64_t count);

}  // namespace convoy::cuda
