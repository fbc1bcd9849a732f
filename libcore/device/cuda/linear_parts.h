#pragma once

#include "device/cuda/kernels.h"

// The bias and weight-layout kernels of dense layers and convolutions. Each function only queues its work. A void
// pointer points to values in the context's precision.

namespace convoy::cuda {

/// The parts of a convolution's scratch memory start at multiples of this many bytes.
constexpr int64_t kScratchPartAlignment = 256;

constexpr int64_t value_bytes(Precision precision) { return precision == Precision::F32 ? 4 : 2; }

/// Activations with their channels as the columns, and a row for each pixel of each sample.
struct ChannelMatrix {
  int64_t rows = 0;
  int64_t columns = 0;
};

/// Adds the bias to the output, in place.
void add_bias(const Context& context, const KernelArgs& args, ChannelMatrix matrix);

/// The scratch memory that sum_bias_gradient() needs for a matrix with these columns and at most these rows.
int64_t bias_gradient_scratch_bytes(ChannelMatrix matrix);

/// Sums the columns of the output gradient into the bias gradient. Uses `scratch`, not `args.scratch`.
void sum_bias_gradient(const Context& context, const KernelArgs& args, ChannelMatrix matrix, std::byte* scratch);

/// PyTorch's weight is [outputs, inputs, taps], and cuDNN's filter [outputs, taps, inputs].
struct FilterSize {
  int64_t outputs = 0;
  int64_t inputs = 0;  ///< The input channels of one group.
  int64_t taps = 1;

  int64_t values() const { return outputs * inputs * taps; }
  bool has_one_layout() const { return inputs == 1 || taps == 1; }
};

void pack_filter(const Context& context, const float* weight, void* filter, FilterSize size);
void unpack_filter(const Context& context, const void* filter, float* weight, FilterSize size, bool accumulate);

}  // namespace convoy::cuda
