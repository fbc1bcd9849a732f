#pragma once

#include "device/kernel.h"

// The reference device's kernels. Each run() computes any pass of its op.

namespace convoy::reference {

void run(const Dense& op, const KernelSpec& spec, const KernelArgs& args);
void run(const Conv& op, const KernelSpec& spec, const KernelArgs& args);
void run(const MaxPool& op, const KernelSpec& spec, const KernelArgs& args);
void run(const AvgPool& op, const KernelSpec& spec, const KernelArgs& args);
void run(const Activation& op, const KernelSpec& spec, const KernelArgs& args);
void run(const Dropout& op, const KernelSpec& spec, const KernelArgs& args);
void run(const Flatten& op, const KernelSpec& spec, const KernelArgs& args);
void run(const Reshape& op, const KernelSpec& spec, const KernelArgs& args);
void run(const Transpose& op, const KernelSpec& spec, const KernelArgs& args);
void run(const Pad& op, const KernelSpec& spec, const KernelArgs& args);
void run(const Add& op, const KernelSpec& spec, const KernelArgs& args);
void run(const Multiply& op, const KernelSpec& spec, const KernelArgs& args);
void run(const Concat& op, const KernelSpec& spec, const KernelArgs& args);
void run(const Constant& op, const KernelSpec& spec, const KernelArgs& args);
void run(const BatchNorm& op, const KernelSpec& spec, const KernelArgs& args);
void run(const LayerNorm& op, const KernelSpec& spec, const KernelArgs& args);
void run(const GroupNorm& op, const KernelSpec& spec, const KernelArgs& args);
void run(const Softmax& op, const KernelSpec& spec, const KernelArgs& args);
void run(const Loss& op, const KernelSpec& spec, const KernelArgs& args);
void run(const Conv3d& op, const KernelSpec& spec, const KernelArgs& args);
void run(const ConvTranspose& op, const KernelSpec& spec, const KernelArgs& args);
void run(const ConvTranspose3d& op, const KernelSpec& spec, const KernelArgs& args);
void run(const MaxPool3d& op, const KernelSpec& spec, const KernelArgs& args);
void run(const AvgPool3d& op, const KernelSpec& spec, const KernelArgs& args);
void run(const MaskedAvgPool& op, const KernelSpec& spec, const KernelArgs& args);
void run(const MaskedMaxPool& op, const KernelSpec& spec, const KernelArgs& args);
void run(const Resize& op, const KernelSpec& spec, const KernelArgs& args);
void run(const Embedding& op, const KernelSpec& spec, const KernelArgs& args);
void run(const Attention& op, const KernelSpec& spec, const KernelArgs& args);
void run(const Rotary& op, const KernelSpec& spec, const KernelArgs& args);
void run(const Positions& op, const KernelSpec& spec, const KernelArgs& args);
void run(const TokenPool& op, const KernelSpec& spec, const KernelArgs& args);

/// The input row (axis 0) or column (axis 1) that the window's `tap` reads for the output row or column `place`.
inline int64_t tap_position(const Window& window, size_t axis, int64_t place, int64_t tap) {
  return place * window.stride[axis] - window.padding[axis] + tap * window.dilation[axis];
}

/// Calls `visit(sample, output pixel, input pixel, tap)` for every input pixel under every output pixel's window.
/// Pixels are numbered row by row within their sample, and so are the window's taps.
template <typename Visit>
void for_each_tap(const Window& window, const Shape& input, const Shape& output, int64_t samples, Visit visit) {
  for (int64_t sample = 0; sample < samples; ++sample) {
    for (int64_t out = 0; out < output[1] * output[2]; ++out) {
      for (int64_t tap = 0; tap < window.area(); ++tap) {
        const int64_t row = tap_position(window, 0, out / output[2], tap / window.kernel[1]);
        const int64_t column = tap_position(window, 1, out % output[2], tap % window.kernel[1]);
        if (row >= 0 && row < input[1] && column >= 0 && column < input[2])
          visit(sample, out, row * input[2] + column, tap);
      }
    }
  }
}

/// The same for volumes, whose pixels and taps are numbered slice by slice.
template <typename Visit>
void for_each_tap(const Window3d& window, const Shape& input, const Shape& output, int64_t samples, Visit visit) {
  const Window plane = window.plane();
  const Shape input_slice{input[0], input[2], input[3]};
  const Shape output_slice{output[0], output[2], output[3]};
  const int64_t input_area = pixel_count(input_slice);
  const int64_t output_area = pixel_count(output_slice);
  for_each_tap(window.along(0), {1, 1, input[1]}, {1, 1, output[1]}, 1,
               [&](int64_t /*sample*/, int64_t to, int64_t from, int64_t layer) {
                 for_each_tap(plane, input_slice, output_slice, samples,
                              [&](int64_t sample, int64_t out, int64_t in, int64_t tap) {
                                visit(sample, to * output_area + out, from * input_area + in,
                                      layer * plane.area() + tap);
                              });
               });
}

/// The offset of a value in a batch of images of this shape.
inline int64_t at(const Shape& shape, int64_t sample, int64_t pixel, int64_t channel) {
  return (sample * shape[1] * shape[2] + pixel) * shape[0] + channel;
}

/// A position along each axis of a sample.
using Index = std::vector<int64_t>;

/// The offset of a value in a batch of samples of any shape.
inline int64_t at(const Shape& shape, int64_t sample, const Index& index) {
  int64_t pixel = sample;
  for (size_t axis = 1; axis < shape.size(); ++axis) pixel = pixel * shape[axis] + index[axis];
  return pixel * shape[0] + index[0];
}

/// Converts a flat index within a sample, in PyTorch's order, to an Index.
inline Index index_of(const Shape& shape, int64_t flat) {
  Index index(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; flat /= shape[axis]) index[axis] = flat % shape[axis];
  return index;
}

/// Calls `visit(sample, index, flat index in PyTorch's order)` for every value of a batch.
template <typename Visit>
void for_each_index(const Shape& shape, int64_t samples, Visit visit) {
  for (int64_t flat = 0, count = element_count(shape); flat < count; ++flat) {
    const Index index = index_of(shape, flat);
    for (int64_t sample = 0; sample < samples; ++sample) visit(sample, index, flat);
  }
}

/// Stores `sums` as floats in `destination`, or adds them to it if `accumulate`.
inline void store_sums(const std::vector<double>& sums, float* destination, bool accumulate = false) {
  for (size_t i = 0; i < sums.size(); ++i)
    destination[i] = static_cast<float>(sums[i] + (accumulate ? destination[i] : 0));
}

}  // namespace convoy::reference
