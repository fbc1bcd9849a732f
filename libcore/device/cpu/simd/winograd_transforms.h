#pragma once

#include "device/cpu/epilogue.h"
#include "device/cpu/simd/panels.h"

// Winograd's F(4x4, 3x3) (Lavin and Gray, 2016): a tile of 4x4 outputs follows from 6x6 inputs by 36 products, not 144.
// These functions transform tiles and filters to and from 36 "planes", one for each product. The planes have whole
// panels of channels, and those past an image's last channel are zero.

namespace convoy::cpu {

constexpr int64_t kTileSide = 4;
constexpr int64_t kFilterTaps = 9;

/// Where the tiles lie on a batch of images. They are numbered row by row, and sample by sample.
struct Tiling {
  int64_t channels = 0;
  int64_t height = 0;
  int64_t width = 0;
  int64_t tile_rows = 0;
  int64_t tile_columns = 0;
  int64_t top = 0;   ///< The padding above the image.
  int64_t left = 0;  ///< The padding to the left of the image.

  int64_t padded_channels() const { return round_up(channels, kPanelColumns); }
};

/// Transforms tiles of the input, and writes one row of `planes` for each tile. The columns of `planes` are only the
/// range `channels`.
void transform_inputs(const Tiling& tiling, ConstValues images, Range tiles, Range channels, Planes planes);
/// Like transform_inputs(), for an output gradient.
void transform_gradients(const Tiling& tiling, ConstValues images, Range tiles, Range channels, Planes planes);

/// Transforms `planes` back into tiles of `images`, scales them, adds the bias and applies the epilogue. The columns of
/// `planes` are only the range `channels`. `scale` and `bias` have all the channels, or are null.
void restore_outputs(const Tiling& tiling, Planes planes, Range tiles, Range channels, const float* scale,
                     const float* bias, const Epilogue& epilogue, Values images);

/// Strided 3x3 filters: for each row and tap, 16 consecutive floats that are the columns of one panel.
struct FilterTaps {
  const float* first;
  int64_t row_stride;
  int64_t tap_stride;
};

/// Transforms one panel of filters into `planes`.
void transform_filters(FilterTaps filters, int64_t rows, Planes planes);

/// Transforms one row of `planes` back into a weight gradient, laid out as [tap, column], and writes or adds it.
void restore_filters(Planes planes, int64_t columns, bool accumulate, float* filters);

}  // namespace convoy::cpu
