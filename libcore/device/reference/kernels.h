#pragma once

#include <stdexcept>

#include "device/kernel.h"

// Each runs any pass of its op.

namespace convoy::reference {

void run(const Dense& op, const KernelSpec& spec, const KernelArgs& args);
void run(const Conv& op, const KernelSpec& spec, const KernelArgs& args);
void run(const MaxPool& op, const KernelSpec& spec, const KernelArgs& args);
void run(const AvgPool& op, const KernelSpec& spec, const KernelArgs& args);
void run(const Activation& op, const KernelSpec& spec, const KernelArgs& args);
void run(const Dropout& op, const KernelSpec& spec, const KernelArgs& args);
void run(const Flatten& op, const KernelSpec& spec, const KernelArgs& args);
void run(const Loss& op, const KernelSpec& spec, const KernelArgs& args);

template <typename Rules>
void run(const Rules& op, const KernelSpec& /*spec*/, const KernelArgs& /*args*/) {
  throw std::logic_error("no kernel for " + op.describe());
}

/// Calls `visit(sample, output pixel, input pixel, tap)` for every pair of pixels that a window joins. Pixels are
/// numbered row by row within their sample, and so are the window's taps.
template <typename Visit>
void for_each_tap(const Window& window, const Shape& input, const Shape& output, int64_t samples, Visit visit) {
  for (int64_t sample = 0; sample < samples; ++sample) {
    for (int64_t out = 0; out < output[1] * output[2]; ++out) {
      for (int64_t tap = 0; tap < window.area(); ++tap) {
        const int64_t row = out / output[2] * window.stride[0] - window.padding[0] + tap / window.kernel[1];
        const int64_t column = out % output[2] * window.stride[1] - window.padding[1] + tap % window.kernel[1];
        if (row >= 0 && row < input[1] && column >= 0 && column < input[2])
          visit(sample, out, row * input[2] + column, tap);
      }
    }
  }
}

/// Where a value lies in a batch of images of this shape.
inline int64_t at(const Shape& shape, int64_t sample, int64_t pixel, int64_t channel) {
  return (sample * shape[1] * shape[2] + pixel) * shape[0] + channel;
}

/// Rounds sums to their destination, adding what is there if asked to.
inline void store_sums(const std::vector<double>& sums, float* destination, bool accumulate = false) {
  for (size_t i = 0; i < sums.size(); ++i)
    destination[i] = static_cast<float>(sums[i] + (accumulate ? destination[i] : 0));
}

}  // namespace convoy::reference
