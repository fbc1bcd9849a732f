#pragma once

#include <algorithm>

#include "device/cpu/values.h"

// Copies of matrices in the layouts that multiply_strip() reads.

namespace convoy::cpu {

/// A matrix of words, stored as consecutive panels of columns. Each panel is row-major.
struct PackedMatrix {
  float* words = nullptr;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t panel = 0;  ///< The columns in each panel but the last.
  int64_t grain = 1;  ///< The last panel is filled up with zeros to a multiple of this many columns.
  bool is_paired = false;

  /// Both take a panel's first column.
  int64_t width(int64_t column) const { return std::min(panel, round_up(columns - column, grain)); }
  float* at(int64_t row, int64_t column) const { return words + column * rows + row * width(column); }
};

/// A rectangle of pixels, whose channels become the columns of a PackedMatrix.
struct PixelRectangle {
  ConstValues first;   ///< Null for zeros.
  ConstValues second;  ///< For a paired matrix, the high halves. Null for zeros.
  int64_t rows = 1;
  int64_t columns = 0;
  int64_t row_step = 0;
  int64_t column_step = 0;
};

/// Writes the rectangle's pixel (y, x) to the row `first_row + y * line + x` of `matrix`.
void pack_pixels(const PixelRectangle& pixels, const PackedMatrix& matrix, int64_t first_row, int64_t line);

/// The words that `count` neighbours along the depth take.
constexpr int64_t words_for(int64_t count, bool is_paired) { return is_paired ? ceil_div(count, 2) : count; }

/// Packs `count` rows that lie `stride` apart. If the matrix is paired, neighbouring rows share their words, and an odd
/// last row is the second of its pair.
inline void pack_rows(ConstValues rows, int64_t stride, int64_t count, const PackedMatrix& matrix, int64_t first_row) {
  if (!matrix.is_paired) return pack_pixels({rows, {}, 1, count, 0, stride}, matrix, first_row, 0);
  pack_pixels({rows, rows + stride, 1, count / 2, 0, 2 * stride}, matrix, first_row, 0);
  if (count % 2 == 1) pack_pixels({{}, rows + (count - 1) * stride, 1, 1}, matrix, first_row + count / 2, 0);
}

}  // namespace convoy::cpu
