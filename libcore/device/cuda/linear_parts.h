#pragma once

#include "device/cuda/kernels.h"

// What dense layers and convolutions need besides their products. Each only queues its work. A void pointer is to
// values in the context's precision.

namespace convoy::cuda {

constexpr int64_t value_bytes(Precision precision) { return precision == Precision::F32 ? 4 : 2; }

/// Activations with their channels as the columns, and a row for each pixel of each sample.
struct ChannelMatrix {
  int64_t rows = 0;
  int64_t columns = 0;
};

/// To the output, in place.
void add_bias(const Context& context, const KernelArgs& args, ChannelMatrix matrix);

/// Enough for any matrix with these columns and no more rows.
int64_t bias_gradient_scratch_bytes(ChannelMatrix matrix);

/// Sums the columns of the output gradient into the bias gradient, with `scratch` in place of that of `args`.
void sum_bias_gradient(const Context& context, const KernelArgs& args, ChannelMatrix matrix, std::byte* scratch);

/// PyTorch's weight is [outputs, inputs, taps], and cuDNN's filter [outputs, taps, inputs].
struct FilterSize {
  int64_t outputs = 0;
  int64_t inputs = 0;  ///< of a group
  int64_t taps = 1;

  int64_t values() const { return outputs * inputs * taps; }
  bool has_one_layout() const { return inputs == 1 || taps == 1; }
};

void pack_filter(const Context& context, const float* weight, void* filter, FilterSize size);
void unpack_filter(const Context& context, const void* filter, float* weight, FilterSize size, bool accumulate);

}  // namespace convoy::cuda
