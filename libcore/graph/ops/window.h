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

/// The kind of input that a Window slides over.
enum class WindowForm : uint8_t {
  Plane,  ///< 2-D, over [channels, height, width]. Kernels see no other form.
  Line,   ///< 1-D, over [channels, length], which is treated as an image of one row.
  Whole,  ///< Global: covers all of each channel, and ignores the other settings.
};

/// The sliding window of a convolution or pool. Each Pair is {height, width}. A "tap" is one element of the kernel, and
/// a "place" is one position of the window, which gives one output row or column.
struct Window {
  using Pair = std::array<int64_t, 2>;

  Pair kernel{1, 1};
  Pair stride{1, 1};
  Pair padding{0, 0};
  std::optional<Pair> end_padding;  ///< The padding after the last row and column, if it differs from `padding`.
  Pair dilation{1, 1};
  /// As in PyTorch: a last place that overhangs the padding counts, unless it starts after the input.
  bool ceil_mode = false;
  WindowForm form = WindowForm::Plane;

  /// Returns the output shape: `channels`, then the number of places along each axis. Throws Error if the settings are
  /// invalid, or the window does not fit `input`.
  Shape slide_over(const Shape& input, int64_t channels) const;

  /// The number of places along one axis of `size`, or 0 if the window does not fit. Throws Error if the axis's
  /// settings are invalid.
  int64_t places(size_t axis, int64_t size) const;

  /// Throws Error unless `input` has the axes that the window's form slides over.
  void check_axes(const Shape& input) const;

  /// Returns the equivalent window of the form Plane, to slide over as_image(input).
  Window as_plane(const Shape& input) const;

  /// The number of axes that the settings apply to, which are the last of each Pair.
  size_t axes() const { return form == WindowForm::Line ? 1 : 2; }
  int64_t area() const { return kernel[0] * kernel[1]; }
  Pair padding_after() const { return end_padding.value_or(padding); }
  bool is_padded() const { return padding != Pair{} || padding_after() != Pair{}; }

  /// The window's extent from its first tap to its last, in rows (axis 0) or columns (axis 1).
  int64_t reach(size_t axis) const { return (kernel[axis] - 1) * dilation[axis] + 1; }

  /// The row or column of the first tap at output `place`. It is negative in the padding.
  int64_t start(size_t axis, int64_t place) const { return place * stride[axis] - padding[axis]; }

  /// The input rows or columns under the window at output `place`, padding left out, for an input of `size`. The taps
  /// fall on the range's first element, and on every `dilation[axis]`th after it.
  Range covered(size_t axis, int64_t place, int64_t size) const {
    const int64_t first = start(axis, place);
    return {first >= 0 ? first : first + round_up(-first, dilation[axis]), std::min(first + reach(axis), size)};
  }

  std::string describe() const;
};

/// Returns a shape [channels, height, width] that has the same memory layout as `sample`.
Shape as_image(const Shape& sample);

}  // namespace convoy
