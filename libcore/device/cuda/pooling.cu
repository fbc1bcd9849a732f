// A thread makes one pack of one pixel. Backward, it gathers from the windows that cover it, so no two write one place.

#include "device/cuda/columns.h"
#include "device/cuda/pool_windows.h"

namespace convoy::cuda {
namespace {

template <typename P>
using ArgmaxPack = Pack<int32_t, P::kSize>;

template <typename P>
void take_maxima(cudaStream_t stream, Pool pool, const KernelArgs& args) {
  const P* x = operand<P>(args, Role::Input);
  P* y = operand<P>(args, Role::Output);
  auto* record = operand<ArgmaxPack<P>>(args, Role::Record);
  launch_each(stream, pool.threads(args.samples), [=] CONVOY_KERNEL(Index thread) {
    const Spot spot = pool.spot(thread);
    Floats<P> largest;
    ArgmaxPack<P> winners;
    for (Index j = 0; j < P::kSize; ++j) {
      largest[j] = -INFINITY;
      winners[j] = pool.down.taps(spot.row).begin * pool.across.size() + pool.across.taps(spot.column).begin;
    }
    pool.for_each_input(spot, [&](int pixel, Index place) {
      const P values = x[place];
      for (Index j = 0; j < P::kSize; ++j) {
        const float value = widen(values[j]);
        const bool wins = value > largest[j] || std::isnan(value);
        largest[j] = wins ? value : largest[j];
        winners[j] = wins ? pixel : winners[j];
      }
    });
    y[thread] = pack_of<P>([&](Index j) { return largest[j]; });
    if (record != nullptr) record[thread] = winners;
  });
}

template <typename P>
void gather_from_maxima(cudaStream_t stream, Pool pool, const KernelArgs& args) {
  const P* dy = operand<P>(args, Role::OutputGradient);
  const auto* record = operand<ArgmaxPack<P>>(args, Role::Record);
  P* dx = operand<P>(args, Role::InputGradient);
  launch_each(stream, pool.threads(args.samples), [=] CONVOY_KERNEL(Index thread) {
    const Spot spot = pool.spot(thread);
    const int pixel = spot.row * pool.across.size() + spot.column;
    Floats<P> sums{};
    pool.for_each_output(spot, [&](int /*row*/, int /*column*/, Index place) {
      const ArgmaxPack<P> winners = record[place];
      const P gradient = dy[place];
      const Floats<P> widened = pack_of<Floats<P>>([&](Index j) { return widen(gradient[j]); });
      for (Index j = 0; j < P::kSize; ++j) sums[j] += winners[j] == pixel ? widened[j] : 0;
    });
    dx[thread] = pack_of<P>([&](Index j) { return sums[j]; });
  });
}

template <typename P>
void take_averages(cudaStream_t stream, Pool pool, const KernelArgs& args) {
  const P* x = operand<P>(args, Role::Input);
  P* y = operand<P>(args, Role::Output);
  launch_each(stream, pool.threads(args.samples), [=] CONVOY_KERNEL(Index thread) {
    const Spot spot = pool.spot(thread);
    Floats<P> sums{};
    pool.for_each_input(spot, [&](int /*pixel*/, Index place) {
      const P values = x[place];
      for (Index j = 0; j < P::kSize; ++j) sums[j] += widen(values[j]);
    });
    const float share = pool.tap_share(spot.row, spot.column);
    y[thread] = pack_of<P>([&](Index j) { return sums[j] * share; });
  });
}

template <typename P>
void gather_from_averages(cudaStream_t stream, Pool pool, const KernelArgs& args) {
  const P* dy = operand<P>(args, Role::OutputGradient);
  P* dx = operand<P>(args, Role::InputGradient);
  launch_each(stream, pool.threads(args.samples), [=] CONVOY_KERNEL(Index thread) {
    const Spot spot = pool.spot(thread);
    Floats<P> sums{};
    pool.for_each_output(spot, [&](int row, int column, Index place) {
      if (!pool.down.has_tap(row, spot.row) || !pool.across.has_tap(column, spot.column)) return;
      const P gradient = dy[place];
      const float share = pool.tap_share(row, column);
      for (Index j = 0; j < P::kSize; ++j) sums[j] += widen(gradient[j]) * share;
    });
    dx[thread] = pack_of<P>([&](Index j) { return sums[j]; });
  });
}

template <typename P>
void average_images(cudaStream_t stream, Columns columns, const KernelArgs& args) {
  const P* x = operand<P>(args, Role::Input);
  P* y = operand<P>(args, Role::Output);
  const float share = 1 / static_cast<float>(columns.rows());
  reduce_columns<SumMerger<P, 1>>(
      stream, columns, args.samples, args.scratch,
      [=] CONVOY_KERNEL(const Strand& strand, Totals<P, 1>& totals) {
        CompensatedSum sums[P::kSize];
        load_ahead(
            strand.length, [&](Index k) { return x[strand.place(k)]; },
            [&](Index /*k*/, const P& values) {
              for (Index j = 0; j < P::kSize; ++j) sums[j].add(widen(values[j]));
            });
        for (Index j = 0; j < P::kSize; ++j) totals.of[0][j] = sums[j].value();
      },
      [=] CONVOY_KERNEL(const Column& column, const Totals<P, 1>& sums) {
        y[column.sample * columns.packs() + column.pack] = pack_of<P>([&](Index j) { return sums.of[0][j] * share; });
      });
}

}  // namespace

std::unique_ptr<Kernel> make_kernel(const MaxPool& op, const KernelSpec& spec, const Context& context) {
  const cudaStream_t stream = context.stream;
  const int64_t size = pack_size(context, spec.input[0]);
  const Pool pool = pool_of(op.window, false, spec, size);
  return kernel_of_packs(context, size, [=, pass = spec.pass](auto pack, const KernelArgs& args) {
    if (pass == Pass::BackwardData) return gather_from_maxima<decltype(pack)>(stream, pool, args);
    take_maxima<decltype(pack)>(stream, pool, args);
  });
}

std::unique_ptr<Kernel> make_kernel(const AvgPool& op, const KernelSpec& spec, const Context& context) {
  const cudaStream_t stream = context.stream;
  const int64_t size = pack_size(context, spec.input[0]);
  if (spec.pass != Pass::BackwardData && is_whole_image(op.window, spec)) {
    const Columns columns = Columns::to_sum(most_samples(spec), pixel_count(spec.input), spec.input[0] / size);
    return kernel_of_packs(
        context, size,
        [=](auto pack, const KernelArgs& args) { average_images<decltype(pack)>(stream, columns, args); },
        columns.partial_bytes(most_samples(spec), size, 1));
  }
  const Pool pool = pool_of(op.window, op.count_padding, spec, size);
  return kernel_of_packs(context, size, [=, pass = spec.pass](auto pack, const KernelArgs& args) {
    if (pass == Pass::BackwardData) return gather_from_averages<decltype(pack)>(stream, pool, args);
    take_averages<decltype(pack)>(stream, pool, args);
  });
}

}  // namespace convoy::cuda
