#pragma once

#include <span>

#include "device/cpu/values.h"
#include "graph/ops/window.h"

namespace convoy::cpu {

/// A grid of evenly spaced pixels in a batch of images. The pixels are numbered row by row, and sample by sample.
struct PixelGrid {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t sample_step = 0;  ///< All three steps are in values.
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
  bool is_widened = false;  ///< Whether bf16 images are copied as floats.

  int64_t line() const { return (before[1] + image[2] + after[1]) * image[0]; }
  int64_t values() const { return (before[0] + image[1] + after[0]) * line(); }
  bool is_copied() const { return is_widened || values() > image[0] * image[1] * image[2]; }
  int64_t scratch_bytes(int64_t samples, bool is_bf16) const {
    return is_copied() ? round_up((is_bf16 && !is_widened ? 2 : 4) * samples * values(), 64) : 0;
  }

  PixelGrid lattice(Window::Pair size, Window::Pair stride) const {
    return {size[0], size[1], values(), stride[0] * line(), stride[1] * image[0]};
  }

  /// Returns `images` itself unless is_copied(), and otherwise a padded copy in `scratch`.
  ConstValues pad(ConstValues images, int64_t samples, std::byte* scratch) const;
};

}  // namespace convoy::cpu
