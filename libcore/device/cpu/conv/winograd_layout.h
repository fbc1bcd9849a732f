#pragma once

#include "device/cpu/simd/winograd_transforms.h"

// What Winograd's kernels for images and for volumes share.

namespace convoy::cpu {

/// The layout of Planes in scratch or in packed weights. Planes are an odd number of cache lines apart, so that they
/// spread over all the cache's sets.
struct PlaneLayout {
  int64_t rows = 0;
  int64_t columns = 0;

  int64_t stride() const { return (rows * columns / kPanelColumns | 1) * kPanelColumns; }
  int64_t bytes() const { return 4 * kPlanes * stride(); }
  Planes at(const std::byte* memory) const {
    return {{reinterpret_cast<float*>(const_cast<std::byte*>(memory)), rows}, stride()};
  }
};

/// `image` is read or written in tiles that cover `covered`.
inline Tiling tiling_of(const Shape& image, const Shape& covered, Window::Pair padding = {}) {
  return {image[0],   image[1],  image[2], ceil_div(covered[1], kTileSide), ceil_div(covered[2], kTileSide),
          padding[0], padding[1]};
}

inline int64_t tiles_in(const Tiling& tiling, int64_t samples) {
  return samples * tiling.tile_rows * tiling.tile_columns;
}

/// The layers of 3x3 taps in the filter of a volume.
constexpr int64_t kVolumeLayers = 3;

/// A weight [outputs, inputs, layers, 3, 3], as a forward pass or Pass::BackwardData uses it.
struct WinogradFilter {
  int64_t outputs = 0;
  int64_t inputs = 0;
  bool is_backward = false;  ///< Whether the outputs are the source, and the taps are flipped.
  int64_t layers = 1;

  /// Transforms a piece of the filter, in whole panels. Rows are the source's channels, and columns the result's. Each
  /// layer starts `layer_rows` rows of `planes` after the one before.
  void transform(const float* weight, Range rows, Range columns, Planes planes, int64_t layer_rows = 0) const;
};

}  // namespace convoy::cpu
