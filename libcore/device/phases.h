#pragma once

#include <vector>

#include "graph/ops/window.h"

// In Pass::BackwardData, the input's pixels at one offset within the stride, a "phase", all use the same taps.

namespace convoy {

/// A tap along one axis, and the row or column that it reads. That may lie outside the image.
struct AxisTap {
  int64_t tap;
  int64_t source;
};

/// The taps that reach the input's row (axis 0) or column `place`, each with its place in the output.
inline std::vector<AxisTap> taps_reaching(const Window& window, size_t axis, int64_t place) {
  std::vector<AxisTap> taps;
  for (int64_t tap = 0; tap < window.kernel[axis]; ++tap) {
    const int64_t distance = place + window.padding[axis] - tap * window.dilation[axis];
    if (distance % window.stride[axis] == 0) taps.push_back({tap, distance / window.stride[axis]});
  }
  return taps;
}

}  // namespace convoy
