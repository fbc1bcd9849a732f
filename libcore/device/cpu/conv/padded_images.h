#pragma once

#include <span>

#include "graph/ops/window.h"

namespace convoy::cpu {

/// A grid of evenly spaced pixels in a batch of images. The pixels are numbered row by row, and sample by sample.
struct PixelGrid {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t sample_step = 0;  ///< All three steps are in floats.
  int64_t row_step = 0;
  int64_t column_step = 0;

  int64_t size() const { return rows * columns; }

  /// Fills `offsets` with the offsets of consecutive pixels of the grid, starting with pixel number `first`.
  void list(int64_t first, std::span<int32_t> offsets) const;
};

/// The layout of images with a border of zeros, so that no window needs a bounds check.
struct PaddedImages {
  Shape image;
  Window::Pair before{};
  Window::Pair after{};

  int64_t line() const { return (before[1] + image[2] + after[1]) * image[0]; }
  int64_t values() const { return (before[0] + image[1] + after[0]) * line(); }
  bool has_border() const { return values() > image[0] * image[1] * image[2]; }
  int64_t scratch_bytes(int64_t samples) const { return has_border() ? round_up(4 * samples * values(), 64) : 0; }

  PixelGrid lattice(Window::Pair size, Window::Pair stride) const {
    return {size[0], size[1], values(), stride[0] * line(), stride[1] * image[0]};
  }

  /// Returns `images` itself if there is no border, and otherwise a padded copy in `scratch`.
  const float* pad(const float* images, int64_t samples, std::byte* scratch) const;
};

}  // namespace convoy::cpu
