#include <algorithm>
#include <cstdint>

#include "device/cuda/launch.h"
#include "device/cuda/linear_parts.h"
#include "device/cuda/values.h"

namespace convoy::cuda {
namespace {

// A warp reads down a column, which wastes bandwidth. Up to here, that costs less than a second launch.
constexpr int64_t kMostRowsInOneStage = 1024;
constexpr int64_t kMostValuesInOneStage = int64_t{1} << 18;

constexpr int64_t kMostPartialRows = 2048;
constexpr int64_t kPartialsToFillGpu = int64_t{1} << 19;
constexpr int64_t kLeastRowsPerPartial = 16;

/// Neighbours that a thread moves in one access. One 16-bit value a thread would not keep the memory busy.
template <typename Value, Index Width>
struct alignas(sizeof(Value) * Width) Neighbours {
  Value at[Width];
};
constexpr Index kNeighbours = 4;

template <typename Value>
bool has_whole_neighbours(const Value* values, int64_t row_length) {
  return row_length % kNeighbours == 0 && reinterpret_cast<uintptr_t>(values) % (kNeighbours * sizeof(Value)) == 0;
}

template <Index Width, typename Value>
void add_bias_by(cudaStream_t stream, const float* bias, Value* values, ChannelMatrix matrix) {
  auto* groups = reinterpret_cast<Neighbours<Value, Width>*>(values);
  const Index per_row = narrow_count(matrix.columns / Width);
  launch_each(stream, matrix.rows * per_row, [=] CONVOY_KERNEL(Index i) {
    Neighbours<Value, Width> group = groups[i];
    const Index column = i % per_row * Width;
    for (Index k = 0; k < Width; ++k) group.at[k] = stored_as<Value>(widen(group.at[k]) + bias[column + k]);
    groups[i] = group;
  });
}

int64_t partial_rows(ChannelMatrix matrix) {
  return std::min(
      {kMostPartialRows, ceil_div(kPartialsToFillGpu, matrix.columns), ceil_div(matrix.rows, kLeastRowsPerPartial)});
}

/// Row r of `partials` gets the sum of rows r, r + `parts` and so on, so that neighbouring threads read neighbours.
template <Index Width, typename Value>
void fold_rows_by(cudaStream_t stream, const Value* values, ChannelMatrix matrix, int64_t parts, float* partials) {
  const auto* groups = reinterpret_cast<const Neighbours<Value, Width>*>(values);
  const Index count = narrow_count(matrix.rows * matrix.columns / Width);
  const Index threads = narrow_count(parts * matrix.columns / Width);
  launch_each(stream, threads, [=] CONVOY_KERNEL(Index thread) {
    Neighbours<float, Width> sums{};
    for (Index i = thread; i < count; i += threads) {
      const Neighbours<Value, Width> group = groups[i];
      for (Index k = 0; k < Width; ++k) sums.at[k] += widen(group.at[k]);
    }
    reinterpret_cast<Neighbours<float, Width>*>(partials)[thread] = sums;
  });
}

template <typename Value>
void sum_down_columns(cudaStream_t stream, const Value* values, ChannelMatrix matrix, float* sums, bool accumulate) {
  const Index rows = narrow_count(matrix.rows);
  const Index columns = narrow_count(matrix.columns);
  launch_rows(stream, columns, [=] CONVOY_KERNEL(Index column, const Warp& warp) {
    const float sum = warp.sum(rows, [&](Index row) { return widen(values[row * columns + column]); });
    warp.once([&] { sums[column] = accumulate ? sums[column] + sum : sum; });
  });
}

template <typename Value>
void pack_filter_as(cudaStream_t stream, const float* weight, Value* filter, FilterSize size) {
  const Index inputs = narrow_count(size.inputs);
  const Index taps = narrow_count(size.taps);
  launch_each(stream, size.values(), [=] CONVOY_KERNEL(Index i) {
    const Index row = i / inputs;
    filter[i] = stored_as<Value>(weight[(row / taps * inputs + i % inputs) * taps + row % taps]);
  });
}

template <typename Value>
void unpack_filter_from(cudaStream_t stream, const Value* filter, float* weight, FilterSize size, bool accumulate) {
  const Index inputs = narrow_count(size.inputs);
  const Index taps = narrow_count(size.taps);
  launch_each(stream, size.values(), [=] CONVOY_KERNEL(Index i) {
    const Index row = i / taps;
    const float value = widen(filter[(row / inputs * taps + i % taps) * inputs + row % inputs]);
    weight[i] = accumulate ? weight[i] + value : value;
  });
}

/// A row of pixels is a run of values, so channels need no index of their own.
template <Index Width, typename Value>
void reframe_by(cudaStream_t stream, const Value* from, Value* to, int64_t samples, const Reframing& frames) {
  using Group = Neighbours<Value, Width>;
  const int64_t per_pixel = frames.channels / Width;
  const Index from_height = narrow_count(frames.from[0]);
  const Index from_length = narrow_count(frames.from[1] * per_pixel);
  const Index to_height = narrow_count(frames.to[0]);
  const Index to_length = narrow_count(frames.to[1] * per_pixel);
  // A place before the first wraps around, to beyond the last.
  const auto down = static_cast<Index>(frames.shift[0]);
  const auto along = static_cast<Index>(frames.shift[1] * per_pixel);
  launch_each(stream, samples * to_height * to_length, [=] CONVOY_KERNEL(Index i) {
    const Index line = i / to_length;
    const Index row = line % to_height - down;
    const Index place = i % to_length - along;
    Group group{};
    if (row < from_height && place < from_length)
      group = reinterpret_cast<const Group*>(from)[(line / to_height * from_height + row) * from_length + place];
    reinterpret_cast<Group*>(to)[i] = group;
  });
}

}  // namespace

void add_bias(const Context& context, const float* bias, void* values, ChannelMatrix matrix) {
  with_value_type(context.precision, [&](auto type) {
    auto* typed = static_cast<decltype(type)*>(values);
    if (has_whole_neighbours(typed, matrix.columns))
      return add_bias_by<kNeighbours>(context.stream, bias, typed, matrix);
    add_bias_by<1>(context.stream, bias, typed, matrix);
  });
}

int64_t bias_gradient_scratch_bytes(ChannelMatrix matrix) { return 4 * partial_rows(matrix) * matrix.columns; }

void sum_bias_gradient(const Context& context, const KernelArgs& args, ChannelMatrix matrix, std::byte* scratch) {
  float* sums = args[Role::BiasGradient];
  with_value_type(context.precision, [&](auto type) {
    const auto* values = reinterpret_cast<const decltype(type)*>(args[Role::OutputGradient]);
    if (matrix.rows <= kMostRowsInOneStage && matrix.rows * matrix.columns <= kMostValuesInOneStage)
      return sum_down_columns(context.stream, values, matrix, sums, args.accumulate);

    auto* partials = reinterpret_cast<float*>(scratch);
    const int64_t parts = partial_rows(matrix);
    if (has_whole_neighbours(values, matrix.columns) && has_whole_neighbours(partials, matrix.columns)) {
      fold_rows_by<kNeighbours>(context.stream, values, matrix, parts, partials);
    } else {
      fold_rows_by<1>(context.stream, values, matrix, parts, partials);
    }
    sum_down_columns<float>(context.stream, partials, {parts, matrix.columns}, sums, args.accumulate);
  });
}

void pack_filter(const Context& context, const float* weight, void* filter, FilterSize size) {
  with_value_type(context.precision, [&](auto type) {
    pack_filter_as(context.stream, weight, static_cast<decltype(type)*>(filter), size);
  });
}

void unpack_filter(const Context& context, const void* filter, float* weight, FilterSize size, bool accumulate) {
  with_value_type(context.precision, [&](auto type) {
    unpack_filter_from(context.stream, static_cast<const decltype(type)*>(filter), weight, size, accumulate);
  });
}

void reframe(const Context& context, const void* from, void* to, int64_t samples, const Reframing& frames) {
  with_value_type(context.precision, [&](auto type) {
    const auto* source = static_cast<const decltype(type)*>(from);
    auto* destination = static_cast<decltype(type)*>(to);
    if (has_whole_neighbours(source, frames.channels) && has_whole_neighbours(destination, frames.channels))
      return reframe_by<kNeighbours>(context.stream, source, destination, samples, frames);
    reframe_by<1>(context.stream, source, destination, samples, frames);
  });
}

}  // namespace convoy::cuda
