#pragma once

#include <utility>

#include "base/function_ref.h"
#include "device/cpu/simd/loops.h"
#include "device/kernel.h"

namespace convoy::cpu {

/// A batch of values, minus each sample's channel means if `statistics` is not null. `statistics` is laid out as
/// BatchNorm's Role::Statistics.
struct Deviations {
  ConstValues values;
  const float* statistics = nullptr;
};

/// Each channel's sums over the pixels of one sample; see ChannelLoops::sum().
struct ChannelSums {
  const double* sums;
  const double* products;
};

/// Threaded loops for ops that treat all the pixels of a channel alike, such as batch norm. The loops work on a "line"
/// of several pixels at once, so that a few channels still fill whole vectors. They divide large samples into fixed
/// pieces, so that one sample keeps many threads busy. Callbacks may run on several threads at once.
class ChannelLoops {
 public:
  ChannelLoops(const Shape& sample, const KernelSpec& spec);

  /// The memory that the loops use, at the start of KernelArgs::scratch.
  int64_t scratch_bytes() const { return lines_bytes() + sums_bytes_; }

  template <typename Function>
  std::unique_ptr<Kernel> kernel(Function function) const {
    return kernel_from(std::move(function), scratch_bytes());
  }

  /// Calls `finish` for each sample, with the per-channel sums of `one` and of `one * other`.
  void sum(const KernelArgs& args, Deviations one, Deviations other,
           FunctionRef<void(int64_t sample, const ChannelSums&)> finish) const;

  /// Writes each sample's means and variances.
  void measure(const KernelArgs& args, ConstValues input, float* statistics) const;

  /// Applies map_columns() to a batch. `prepare` sets a sample's coefficients, one for each channel. Coefficients that
  /// it never sets are 1 for the scale and 0 for the rest. If `follows`, they are still those of the sample before.
  void map(const KernelArgs& args, ConstValues x, ConstValues y, Values result,
           FunctionRef<void(int64_t sample, const ColumnMap&, bool follows)> prepare,
           const Epilogue& epilogue = {}) const;

 private:
  static constexpr int64_t kLinesPerThread = 5;

  int64_t lines_bytes() const { return threads_ * kLinesPerThread * line_stride_ * int64_t{sizeof(float)}; }
  float* thread_line(const KernelArgs& args, int64_t line) const;
  double* piece_sums(const KernelArgs& args, int64_t piece) const;

  /// The range of values in a piece. Both the piece's number and the range count through the whole batch.
  Range values_of(int64_t piece) const;

  /// Fills a line with copies of its first pixel.
  void widen(float* line) const;

  void guess_means(const KernelArgs& args, ConstValues sample, float* means) const;

  int64_t channels_;
  int64_t pixels_;
  int64_t width_;  // The floats in a line: a whole number of pixels.
  int64_t line_stride_;
  int64_t threads_;
  int64_t pieces_;  // The pieces in each sample.
  int64_t most_samples_;
  int64_t sums_bytes_;  // Includes a flag for each sample, after the sums.
};

template <typename Number>
void scale_values(const Number* values, double factor, int64_t count, float* result) {
  for (int64_t i = 0; i < count; ++i) result[i] = static_cast<float>(values[i] * factor);
}

/// As scale_values(), for a result that is an activation.
inline void store_scaled(const double* values, double factor, int64_t count, Values result) {
  std::array<float, 256> floats;
  for (int64_t first = 0; first < count; first += std::ssize(floats)) {
    const int64_t length = std::min(std::ssize(floats), count - first);
    scale_values(values + first, factor, length, floats.data());
    convert(floats.data(), length, result + first);
  }
}

}  // namespace convoy::cpu
