#pragma once

#include <utility>

#include "base/function_ref.h"
#include "device/cpu/simd/loops.h"
#include "device/kernel.h"

namespace convoy::cpu {

/// A batch, less each sample's means in `statistics` if that is not null. Statistics are laid out as BatchNorm's.
struct Deviations {
  const float* values;
  const float* statistics = nullptr;
};

/// A value for each channel, over the pixels of one sample.
struct ChannelSums {
  const double* sums;
  const double* products;
};

/// The loops of ops that treat all the pixels of a channel alike. They take several pixels at once, so that few
/// channels still fill whole vectors, and cut samples into pieces, so that one sample keeps all threads busy.
/// Callbacks may run on several threads at once.
class ChannelLoops {
 public:
  ChannelLoops(const Shape& sample, const KernelSpec& spec);

  /// The loops use this much, from the start of a kernel's scratch.
  int64_t scratch_bytes() const { return lines_bytes() + sums_bytes_; }

  template <typename Function>
  std::unique_ptr<Kernel> kernel(Function function) const {
    return kernel_from(std::move(function), scratch_bytes());
  }

  /// Gives `finish` each sample's sums of `one` and of `one * other`.
  void sum(const KernelArgs& args, Deviations one, Deviations other,
           FunctionRef<void(int64_t sample, const ChannelSums&)> finish) const;

  /// Writes each sample's means and variances.
  void measure(const KernelArgs& args, const float* input, float* statistics) const;

  /// map_columns(), with a map that `prepare` sets for a sample's channels. What it never sets is neutral.
  void map(const KernelArgs& args, const float* x, const float* y, float* result,
           FunctionRef<void(int64_t sample, const ColumnMap&)> prepare, const Epilogue& epilogue = {}) const;

 private:
  static constexpr int64_t kLinesPerThread = 5;

  int64_t lines_bytes() const { return threads_ * kLinesPerThread * line_stride_ * int64_t{sizeof(float)}; }
  float* thread_line(const KernelArgs& args, int64_t line) const;
  double* piece_sums(const KernelArgs& args, int64_t piece) const;

  /// Pieces are counted through the whole batch, and so are the values that this returns.
  Range values_of(int64_t piece) const;

  /// Fills a line with copies of its first pixel.
  void widen(float* line) const;

  void guess_means(const float* sample, float* means) const;

  int64_t channels_;
  int64_t pixels_;
  int64_t width_;  // of a line: a whole number of pixels
  int64_t line_stride_;
  int64_t threads_;
  int64_t pieces_;  // of a sample
  int64_t sums_bytes_;
};

template <typename Number>
void scale_values(const Number* values, double factor, int64_t count, float* result) {
  for (int64_t i = 0; i < count; ++i) result[i] = static_cast<float>(values[i] * factor);
}

}  // namespace convoy::cpu
