#pragma once

#include <span>

#include "base/matrix.h"
#include "device/cpu/epilogue.h"

// A matrix product for one "strip" of the result, a few vectors wide. The left factor is read in place through tables
// of offsets, so a convolution needs no im2col copy, whatever its strides.
//
// Each step along the depth multiplies 32-bit "words". A word is a float, or a pair of bf16 values that are neighbours
// along the depth; the two products of a pair go into one sum.

namespace convoy::cpu {

using Offsets = std::span<const int32_t>;

/// The most values in any tensor that Offsets point into.
constexpr int64_t kLargestOffset = (int64_t{1} << 31) - 1;

/// The most columns that multiply_strip() takes: as many as the registers hold.
int64_t strip_columns();

/// A left factor whose rows are neighbours in memory is best packed in panels this wide: a block of rows then uses most
/// of each cache line that it reads.
int64_t left_panel();

/// A multiple of the number of rows that multiply_strip() computes at once.
constexpr int64_t kStripRowGrain = 24;

constexpr int64_t kMostStripRuns = 64;

/// result[result_rows[row] + column] = the sum over i of left[rows[row] + depths[i]] * right[i][column]
struct StripProduct {
  ConstValues left;  ///< If it is bf16, the words of both factors are pairs.
  Offsets rows;
  Offsets depths;
  const float* right = nullptr;  ///< Contiguous rows of words, each padded to a multiple of 16 columns.
  int64_t columns = 0;
  Values result;  ///< Of either type.
  Offsets result_rows;
  const float* addend = nullptr;  ///< If not null, added to the sums. It may be the result.
  Offsets addend_rows;
  const float* bias = nullptr;  ///< One value for each column, or null. Added to the sum before the epilogue.
  Epilogue epilogue;
  /// If not empty, the ends of consecutive runs of `depths`, whose number is a power of two. No run is empty. Each is
  /// summed by itself, and the runs are added in the order of a SumTree. The result must then be float, with no
  /// epilogue.
  Offsets runs;
  /// If not null, the `result` of a later product with the same rows, whose cache lines are fetched meanwhile.
  ConstValues fetched;
};

void multiply_strip(const StripProduct& product);

}  // namespace convoy::cpu
