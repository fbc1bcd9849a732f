#pragma once

#include <cstdint>

namespace convoy {

/// The largest product of input and output channels for which the CPU keeps the whole Winograd transform of a 3x3
/// filter. The transform has 36 values for every 9 weights, and worker_memory_bytes() counts that memory.
constexpr int64_t kLargestWholeFilter = int64_t{128} * 128;

/// The same for a 3x3x3 filter, whose transform has 108 values for every 27 weights.
constexpr int64_t kLargestWholeVolumeFilter = int64_t{128} * 64;

}  // namespace convoy
