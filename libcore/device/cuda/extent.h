#pragma once

#include <cstdint>

namespace convoy::cuda {

/// Kernels index in 32 bits, in which a GPU divides several times faster than in 64.
using Index = uint32_t;

/// The most values in one tensor of a micro-batch. cuDNN has the same limit.
constexpr int64_t kMostValues = (int64_t{1} << 31) - 1;

constexpr Index kWarpLanes = 32;

/// Converts `count` to an Index. Throws Error if it exceeds kMostValues.
Index narrow_count(int64_t count);

}  // namespace convoy::cuda
