#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>

#include "base/shape.h"

namespace convoy {

/// A rectangle that slides over an image. Each pair is {height, width}.
struct Window {
  using Pair = std::array<int64_t, 2>;

  Pair kernel{1, 1};
  Pair stride{1, 1};
  Pair padding{0, 0};

  /// [channels, height, width] of the places it takes on `input`. Throws Error if it does not fit.
  Shape slide_over(const Shape& input, int64_t channels) const;

  int64_t area() const { return kernel[0] * kernel[1]; }

  /// The rows (axis 0) or columns of an input of `size` that the window covers at output `place`, without the padding.
  Range covered(size_t axis, int64_t place, int64_t size) const {
    const int64_t start = place * stride[axis] - padding[axis];
    return {std::max<int64_t>(start, 0), std::min(start + kernel[axis], size)};
  }

  std::string describe() const;
};

}  // namespace convoy
