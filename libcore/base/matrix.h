#pragma once

#include <cstdint>

namespace convoy {

/// Rows that lie `stride` floats apart.
template <typename Value>
struct StridedRows {
  Value* values;
  int64_t stride;

  Value* operator[](int64_t row) const { return values + row * stride; }
};

/// Writes the transpose of source[rows, columns], or adds it to what is there.
void transpose(StridedRows<const float> source, int64_t rows, int64_t columns, StridedRows<float> result,
               bool accumulate = false);

/// Zeroes the columns from `first` on, up to the stride.
void clear_margin(StridedRows<float> matrix, int64_t rows, int64_t first);

}  // namespace convoy
