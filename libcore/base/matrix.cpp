#include "base/matrix.h"

#include <algorithm>
#include <cstring>

namespace convoy {
namespace {

// Shuffles across wider vectors gain little here, and every processor has these.
using Quad = float __attribute__((vector_size(16)));
constexpr int64_t kQuad = 4;
constexpr int64_t kBandRows = 16;  // which fill a cache line of each row of the result

Quad load_quad(const float* values) {
  Quad quad;
  std::memcpy(&quad, values, sizeof(quad));
  return quad;
}

template <bool Accumulates>
void store_quad(Quad quad, float* values) {
  if (Accumulates) quad += load_quad(values);
  std::memcpy(values, &quad, sizeof(quad));
}

template <bool Accumulates>
inline void transpose_square(const float* source, int64_t source_stride, float* result, int64_t result_stride) {
  const Quad a = load_quad(source);
  const Quad b = load_quad(source + source_stride);
  const Quad c = load_quad(source + 2 * source_stride);
  const Quad d = load_quad(source + 3 * source_stride);
  const Quad ab_low = __builtin_shufflevector(a, b, 0, 4, 1, 5);
  const Quad ab_high = __builtin_shufflevector(a, b, 2, 6, 3, 7);
  const Quad cd_low = __builtin_shufflevector(c, d, 0, 4, 1, 5);
  const Quad cd_high = __builtin_shufflevector(c, d, 2, 6, 3, 7);
  store_quad<Accumulates>(__builtin_shufflevector(ab_low, cd_low, 0, 1, 4, 5), result);
  store_quad<Accumulates>(__builtin_shufflevector(ab_low, cd_low, 2, 3, 6, 7), result + result_stride);
  store_quad<Accumulates>(__builtin_shufflevector(ab_high, cd_high, 0, 1, 4, 5), result + 2 * result_stride);
  store_quad<Accumulates>(__builtin_shufflevector(ab_high, cd_high, 2, 3, 6, 7), result + 3 * result_stride);
}

template <bool Accumulates>
void transpose_rows(StridedRows<const float> source, int64_t rows, int64_t columns, StridedRows<float> result) {
  const int64_t whole_rows = rows - rows % kQuad;
  const int64_t whole_columns = columns - columns % kQuad;
  const auto move = [&](int64_t row, int64_t column) {
    result[column][row] = Accumulates ? result[column][row] + source[row][column] : source[row][column];
  };
  for (int64_t band = 0; band < whole_rows; band += kBandRows) {
    const int64_t end = std::min(band + kBandRows, whole_rows);
    for (int64_t column = 0; column < whole_columns; column += kQuad) {
      for (int64_t row = band; row < end; row += kQuad)
        transpose_square<Accumulates>(source[row] + column, source.stride, result[column] + row, result.stride);
    }
    for (int64_t column = whole_columns; column < columns; ++column) {
      for (int64_t row = band; row < end; ++row) move(row, column);
    }
  }
  for (int64_t row = whole_rows; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) move(row, column);
  }
}

}  // namespace

void transpose(StridedRows<const float> source, int64_t rows, int64_t columns, StridedRows<float> result,
               bool accumulate) {
  if (accumulate) return transpose_rows<true>(source, rows, columns, result);
  transpose_rows<false>(source, rows, columns, result);
}

void clear_margin(StridedRows<float> matrix, int64_t rows, int64_t first) {
  for (int64_t row = 0; row < rows && first < matrix.stride; ++row)
    std::fill(matrix[row] + first, matrix[row + 1], 0.0F);
}

}  // namespace convoy
