#pragma once

#include "device/cpu/epilogue.h"
#include "device/cpu/simd/panels.h"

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
  Planes from(int64_t row, int64_t column) const { return {first.from(row, column), stride}; }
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

/// These two write a row for each tile. `planes` has only `channels`.
void transform_inputs(const Tiling& tiling, const float* images, Range tiles, Planes planes);
void transform_gradients(const Tiling& tiling, const float* images, Range tiles, Range channels, Planes planes);

/// `planes` has only `channels`, and `bias`, which may be null, all.
void restore_outputs(const Tiling& tiling, Planes planes, Range tiles, Range channels, const float* bias,
                     const Epilogue& epilogue, float* images);

/// Taps, as a panel of 16 columns for each row and tap.
struct FilterTaps {
  const float* first;
  int64_t row_stride;
  int64_t tap_stride;
};

/// One panel.
void transform_filters(FilterTaps filters, int64_t rows, Planes planes);

/// One row, to [tap, column].
void restore_filters(Planes planes, int64_t columns, float* filters);

}  // namespace convoy::cpu
