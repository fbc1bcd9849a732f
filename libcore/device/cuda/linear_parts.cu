#include <algorithm>

#include "device/cuda/indexing.h"
#include "device/cuda/launch.h"
#include "device/cuda/linear_parts.h"
#include "device/cuda/packs.h"

namespace convoy::cuda {
namespace {

// A warp reads down a column, which wastes bandwidth. Up to here, that costs less than a second launch.
constexpr int64_t kMostRowsInOneStage = 1024;
constexpr int64_t kMostValuesInOneStage = int64_t{1} << 18;

constexpr int64_t kMostPartialRows = 2048;
constexpr int64_t kPartialsToFillGpu = int64_t{1} << 20;
constexpr int64_t kLeastRowsPerPartial = 16;

/// Calls `visit(P())` with the largest pack that the rows of `matrix` are made of.
template <typename Visit>
void with_row_pack(const Context& context, ChannelMatrix matrix, Visit visit) {
  with_value_type(context.precision, [&](auto value) {
    using Value = decltype(value);
    if (pack_size(context, matrix.columns) == 1) return visit(Pack<Value, 1>());
    visit(Pack<Value, kPackBytes / sizeof(Value)>());
  });
}

template <typename P>
void add_bias_to_packs(cudaStream_t stream, const KernelArgs& args, ChannelMatrix matrix) {
  const Floats<P>* bias = operand<Floats<P>>(args, Role::Bias);
  P* y = operand<P>(args, Role::Output);
  const Divisor per_row(matrix.columns / P::kSize);
  launch_each(stream, matrix.rows * per_row.value(), [=] CONVOY_KERNEL(Index i) {
    const P products = y[i];
    const Floats<P> added = bias[i % per_row];
    y[i] = pack_of<P>([&](Index k) { return widen(products[k]) + added[k]; });
  });
}

int64_t partial_rows(ChannelMatrix matrix) {
  return std::min(
      {kMostPartialRows, ceil_div(kPartialsToFillGpu, matrix.columns), ceil_div(matrix.rows, kLeastRowsPerPartial)});
}

/// Row r of `partials` gets the sum of rows r, r + partial_rows() and so on, so that neighbours read neighbours.
template <typename P>
void fold_rows(cudaStream_t stream, const KernelArgs& args, ChannelMatrix matrix, std::byte* partials) {
  const P* dy = operand<P>(args, Role::OutputGradient);
  const Index count = narrow_count(matrix.rows * matrix.columns / P::kSize);
  const Index threads = narrow_count(partial_rows(matrix) * matrix.columns / P::kSize);
  launch_each(stream, threads, [=] CONVOY_KERNEL(Index thread) {
    Floats<P> sums{};
    for (Index i = thread; i < count; i += threads) {
      const P pack = dy[i];
      for (Index k = 0; k < P::kSize; ++k) sums[k] += widen(pack[k]);
    }
    reinterpret_cast<Floats<P>*>(partials)[thread] = sums;
  });
}

template <typename Value>
void sum_into_bias_gradient(cudaStream_t stream, const KernelArgs& args, const Value* values, ChannelMatrix matrix) {
  float* sums = args[Role::BiasGradient];
  const bool accumulate = args.accumulate;
  const Index rows = narrow_count(matrix.rows);
  const Index columns = narrow_count(matrix.columns);
  launch_rows(stream, columns, [=] CONVOY_KERNEL(Index column, const Warp& warp) {
    const float sum = warp.sum(rows, [&](Index row) { return widen(values[row * columns + column]); });
    warp.once([&] { sums[column] = accumulate ? sums[column] + sum : sum; });
  });
}

/// Takes a place in [outputs, middle, inner] to that of the same value in [outputs, inner, middle].
struct SwappedAxes {
  Divisor middle;
  Divisor inner;

  CONVOY_ANYWHERE Index operator()(Index i) const {
    const Index row = i / inner;
    return (row / middle * inner.value() + i % inner) * middle.value() + row % middle;
  }
};

template <typename Value>
void pack_filter_as(cudaStream_t stream, const float* weight, Value* filter, FilterSize size) {
  const SwappedAxes in_weight{Divisor(size.taps), Divisor(size.inputs)};
  launch_each(stream, size.values(),
              [=] CONVOY_KERNEL(Index i) { filter[i] = stored_as<Value>(weight[in_weight(i)]); });
}

template <typename Value>
void unpack_filter_from(cudaStream_t stream, const Value* filter, float* weight, FilterSize size, bool accumulate) {
  const SwappedAxes in_filter{Divisor(size.inputs), Divisor(size.taps)};
  launch_each(stream, size.values(), [=] CONVOY_KERNEL(Index i) {
    const float value = widen(filter[in_filter(i)]);
    weight[i] = accumulate ? weight[i] + value : value;
  });
}

}  // namespace

void add_bias(const Context& context, const KernelArgs& args, ChannelMatrix matrix) {
  with_row_pack(context, matrix, [&](auto pack) { add_bias_to_packs<decltype(pack)>(context.stream, args, matrix); });
}

int64_t bias_gradient_scratch_bytes(ChannelMatrix matrix) { return 4 * partial_rows(matrix) * matrix.columns; }

void sum_bias_gradient(const Context& context, const KernelArgs& args, ChannelMatrix matrix, std::byte* scratch) {
  if (matrix.rows <= kMostRowsInOneStage && matrix.rows * matrix.columns <= kMostValuesInOneStage) {
    return with_value_type(context.precision, [&](auto value) {
      sum_into_bias_gradient(context.stream, args, operand<decltype(value)>(args, Role::OutputGradient), matrix);
    });
  }
  with_row_pack(context, matrix, [&](auto pack) { fold_rows<decltype(pack)>(context.stream, args, matrix, scratch); });
  sum_into_bias_gradient(context.stream, args, reinterpret_cast<const float*>(scratch),
                         {partial_rows(matrix), matrix.columns});
}

void pack_filter(const Context& context, const float* weight, void* filter, FilterSize size) {
  with_value_type(context.precision, [&](auto value) {
    pack_filter_as(context.stream, weight, static_cast<decltype(value)*>(filter), size);
  });
}

void unpack_filter(const Context& context, const void* filter, float* weight, FilterSize size, bool accumulate) {
  with_value_type(context.precision, [&](auto value) {
    unpack_filter_from(context.stream, static_cast<const decltype(value)*>(filter), weight, size, accumulate);
  });
}

}  // namespace convoy::cuda
