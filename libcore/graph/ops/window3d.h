#pragma once

#include "graph/ops/window.h"

namespace convoy {

/// The sliding window of a convolution or pool over a volume, [channels, depth, height, width]. Each Triple is {depth,
/// height, width}, and the settings mean what they do in a Window. A "slice" is the image at one depth.
struct Window3d {
  using Triple = std::array<int64_t, 3>;

  Triple kernel{1, 1, 1};
  Triple stride{1, 1, 1};
  Triple padding{0, 0, 0};
  std::optional<Triple> end_padding;
  Triple dilation{1, 1, 1};
  bool ceil_mode = false;

  /// As Window::slide_over().
  Shape slide_over(const Shape& input, int64_t channels) const;

  /// The settings of one axis, as a window of the form Line. Its functions then take 1 as their axis.
  Window along(size_t axis) const;
  /// The settings of the height and the width.
  Window plane() const;

  static size_t axes() { return 3; }
  int64_t area() const { return kernel[0] * kernel[1] * kernel[2]; }
  Triple padding_after() const { return end_padding.value_or(padding); }

  std::string describe() const;
};

/// Throws Error unless `input` is [channels, depth, height, width].
void check_is_volume(const Shape& input);

/// Returns a shape [channels, depth, height, width] with the memory layout of `sample`, which has at most four axes.
Shape as_volume(const Shape& sample);

}  // namespace convoy
