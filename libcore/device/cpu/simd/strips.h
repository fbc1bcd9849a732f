#pragma once

#include <span>

#include "base/matrix.h"
#include "device/cpu/epilogue.h"

// A product of matrices whose left factor is read where it lies, through tables of offsets. So the windows of a
// convolution are never copied out, whatever their strides.

namespace convoy::cpu {

using Offsets = std::span<const int32_t>;

/// No tensor that offsets point into may have more values.
constexpr int64_t kLargestOffset = (int64_t{1} << 31) - 1;

/// The most columns that multiply_strip() takes: as many as the registers hold.
int64_t strip_columns();

/// A multiple of the rows that it takes at once.
constexpr int64_t kStripRowGrain = 24;

/// result[result_rows[row] + column] = the sum over i of left[rows[row] + depths[i]] * right[i][column]
struct StripProduct {
  const float* left = nullptr;
  Offsets rows;
  Offsets depths;
  const float* right = nullptr;  ///< its rows are filled up to a multiple of 16 columns, and follow each other
  int64_t columns = 0;
  float* result = nullptr;
  Offsets result_rows;
  bool accumulate = false;
  const float* bias = nullptr;  ///< by column; this and then the ending apply to the sum
  Epilogue epilogue;
};

void multiply_strip(const StripProduct& product);

}  // namespace convoy::cpu
