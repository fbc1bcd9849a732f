#pragma once

#include "base/shape.h"
#include "device/cpu/panels.h"

// Winograd's F(4x4, 3x3) (Lavin and Gray, 2016): a tile of 4x4 outputs follows from 6x6 inputs by 36 products, not 144.
// These take tiles and filters to and from those 36 planes. Channels come in whole panels.

namespace convoy::cpu {

constexpr int64_t kTileSide = 4;
constexpr int64_t kPlanes = 36;
constexpr int64_t kFilterTaps = 9;

/// A matrix in each plane.
struct Planes {
  Panels first;
  int64_t stride = 0;

  Panels operator[](int64_t plane) const { return {first.values + plane * stride, first.rows}; }
};

/// Where the tiles lie on a batch of images. They are numbered row by row, and sample by sample.
struct Tiling {
  int64_t channels = 0;
  int64_t height = 0;
  int64_t width = 0;
  int64_t tile_rows = 0;
  int64_t tile_columns = 0;
  int64_t top = 0;  ///< these two are the padding
  int64_t left = 0;
};

/// These two write a row for each tile. `zeros` has a value for each channel.
void transform_inputs(const Tiling& tiling, const float* images, const float* zeros, Range tiles, Planes planes);
void transform_gradients(const Tiling& tiling, const float* images, const float* zeros, Range tiles, Planes planes);

/// `planes` has only `channels`, and `bias` all. What lies outside the images goes to `waste`, which is like `zeros`.
void restore_outputs(const Tiling& tiling, Planes planes, Range tiles, Range channels, const float* bias, float* images,
                     float* waste);

/// One panel. `filters` is [row, tap, column].
void transform_filters(const float* filters, int64_t rows, Planes planes);

/// To [row, column, tap], in which rows are `row_stride` apart.
void restore_filters(Planes planes, int64_t rows, int64_t columns, bool accumulate, float* filters, int64_t row_stride);

}  // namespace convoy::cpu
