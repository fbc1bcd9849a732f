#pragma once

#include <cstdint>

namespace convoy {

/// The most inputs times outputs of a 3x3 convolution whose transformed filter the CPU keeps whole, at 36 values for
/// every nine. The planner counts that memory.
constexpr int64_t kLargestWholeFilter = int64_t{128} * 128;

}  // namespace convoy
