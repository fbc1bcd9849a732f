#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "base/shape.h"

namespace convoy {

/// The most that any one setting of a window may be.
constexpr int64_t kLargestWindow = int64_t{1} << 20;

enum class WindowForm : uint8_t {
  Plane,  ///< over [channels, height, width]. Kernels see no other form.
  Line,   ///< over [channels, length], as over an image of one row
  Whole,  ///< all of each channel at once, whatever the other settings say
};

/// A rectangle that slides over an image. Each pair is {height, width}.
struct Window {
  using Pair = std::array<int64_t, 2>;

  Pair kernel{1, 1};
  Pair stride{1, 1};
  Pair padding{0, 0};
  std::optional<Pair> end_padding;  ///< after the last row and column, if that differs
  Pair dilation{1, 1};
  bool ceil_mode = false;  ///< a last place counts though it hangs over the padding, unless it starts after the input
  WindowForm form = WindowForm::Plane;

  /// [channels, ...] of the places it takes on `input`. Throws Error if it does not fit.
  Shape slide_over(const Shape& input, int64_t channels) const;

  /// The window that does the same on as_image(input).
  Window as_plane(const Shape& input) const;

  int64_t area() const { return kernel[0] * kernel[1]; }
  Pair padding_after() const { return end_padding.value_or(padding); }
  bool is_padded() const { return padding != Pair{} || padding_after() != Pair{}; }

  /// From the first tap to the last, in rows (axis 0) or columns.
  int64_t reach(size_t axis) const { return (kernel[axis] - 1) * dilation[axis] + 1; }

  /// The row or column of the first tap at output `place`. It is negative in the padding.
  int64_t start(size_t axis, int64_t place) const { return place * stride[axis] - padding[axis]; }

  /// The rows or columns of an input of `size` that the window covers at output `place`, without the padding: the
  /// range's first, and every `dilation[axis]`th after it.
  Range covered(size_t axis, int64_t place, int64_t size) const {
    const int64_t first = start(axis, place);
    return {first >= 0 ? first : first + round_up(-first, dilation[axis]), std::min(first + reach(axis), size)};
  }

  std::string describe() const;
};

/// [channels, height, width] with the same layout in memory.
Shape as_image(const Shape& sample);

}  // namespace convoy
