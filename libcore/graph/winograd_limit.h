#pragma once

#include <cstdint>

namespace convoy {

/// The largest product of input and output channels for which the CPU keeps the whole Winograd transform of a 3x3
/// filter. The transform has 36 values for every 9 weights, and worker_memory_bytes() counts that memory.
constexpr int64_t kLargestWholeFilter = int64_t{128} * 128;

}  // namespace convoy
