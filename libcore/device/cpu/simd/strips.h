#pragma once

#include <span>

#include "base/matrix.h"
#include "device/cpu/epilogue.h"

// A matrix product for one "strip" of the result, a few vectors wide. The left factor is read in place through tables
// of offsets, so a convolution needs no im2col copy, whatever its strides.

namespace convoy::cpu {

using Offsets = std::span<const int32_t>;

/// The most values in any tensor that Offsets point into.
constexpr int64_t kLargestOffset = (int64_t{1} << 31) - 1;

/// The most columns that multiply_strip() takes: as many as the registers hold.
int64_t strip_columns();

/// A multiple of the number of rows that multiply_strip() computes at once.
constexpr int64_t kStripRowGrain = 24;

/// result[result_rows[row] + column] = the sum over i of left[rows[row] + depths[i]] * right[i][column]
struct StripProduct {
  const float* left = nullptr;
  Offsets rows;
  Offsets depths;
  const float* right = nullptr;  ///< Contiguous rows, each padded to a multiple of 16 columns.
  int64_t columns = 0;
  float* result = nullptr;
  Offsets result_rows;
  bool accumulate = false;
  const float* bias = nullptr;  ///< One value for each column, or null. Added to the sum before the epilogue.
  Epilogue epilogue;
};

void multiply_strip(const StripProduct& product);

}  // namespace convoy::cpu
