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

constexpr int64_t kMostStripRuns = 64;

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
  /// If not empty, the ends of consecutive runs of `depths`, whose number is a power of two. Each run is summed by
  /// itself, and the runs are added in the order of a SumTree.
  Offsets runs;
  int64_t right_stride = 0;  ///< If not 0, the rows of `right` lie this far apart. `columns` is then a multiple of 16.
  /// If not null, the `result` of a later product with the same rows, whose cache lines are fetched meanwhile.
  const float* fetched = nullptr;
};

void multiply_strip(const StripProduct& product);

}  // namespace convoy::cpu
