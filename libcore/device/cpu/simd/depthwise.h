#pragma once

#include <span>

#include "device/cpu/epilogue.h"

// One row of a depthwise convolution. Weights and their gradient are laid out as [tap][channel].

namespace convoy::cpu {

/// Taps that fall on neighbouring pixels of one row of the source, so that neighbouring results share their loads.
struct TapRun {
  int64_t row;     ///< The offset of the row in the source.
  int64_t column;  ///< The first tap's column for the first result. It may lie outside the row.
  int64_t weight;  ///< The offset of the first tap's weights.
};

/// The longest TapRun that the loops have for this stride, and whose length divides `taps`.
constexpr int64_t tap_run_length(int64_t taps, int64_t stride) {
  if (stride > 2) return 1;
  if (stride == 1 && taps % 7 == 0) return 7;
  if (taps % 5 == 0) return 5;
  if (taps % 3 == 0) return 3;
  return stride == 1 && taps % 2 == 0 ? 2 : 1;
}

/// Evenly spaced pixels of the result, each a weighted sum over all the taps of `runs`.
struct DepthwiseRow {
  ConstValues source;
  int64_t source_columns = 0;
  int64_t channels = 0;
  std::span<const TapRun> runs;
  int64_t run_length = 1;  ///< From tap_run_length().
  int64_t stride = 1;      ///< The source's columns from one result to the next.
  int64_t pixels = 0;
  int64_t result_step = 0;  ///< The values from one result to the next.
};

/// `bias` may be null.
void depthwise_convolve(const DepthwiseRow& row, const float* weights, const float* bias, const Epilogue& epilogue,
                        Values result);

/// Adds the row's part of the weights' gradient to `sums`. `gradient` is that of the result.
void depthwise_weight_gradient(const DepthwiseRow& row, ConstValues gradient, float* sums);

}  // namespace convoy::cpu
