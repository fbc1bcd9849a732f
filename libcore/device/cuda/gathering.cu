// Resizing and 3-D pools. A thread makes one pack of one voxel of the result, from the voxels that VolumeTaps list.

#include "device/cuda/indexing.h"
#include "device/cuda/packs.h"
#include "graph/ops/axis_taps.h"

namespace convoy::cuda {
namespace {

/// An AxisTaps in the GPU's memory.
struct AxisTable {
  const int32_t* starts;
  const WeightedTap* taps;
  Divisor places;
  Index sources;
};

struct VolumeTable {
  AxisTable depth;
  AxisTable height;
  AxisTable width;
  Divisor packs;   ///< In a voxel.
  Divisor voxels;  ///< In a sample of the result.

  int64_t threads(int64_t samples) const { return samples * voxels.value() * packs.value(); }

  /// The thread's voxel of the result, within its sample.
  CONVOY_KERNEL Index voxel_of(Index thread) const { return thread / packs % voxels; }

  /// Calls `visit(source voxel, offset of the thread's pack there, weight)` for each of the thread's taps.
  template <typename Visit>
  CONVOY_KERNEL void for_each_tap(Index thread, Visit visit) const {
    const Index column = voxel_of(thread) % width.places;
    const Index row = voxel_of(thread) / width.places % height.places;
    const Index slice = voxel_of(thread) / width.places / height.places;
    const Index first = thread / packs / voxels * depth.sources * height.sources * width.sources;
    CONVOY_SHORT_LOOP
    for (int32_t z = depth.starts[slice]; z < depth.starts[slice + 1]; ++z) {
      CONVOY_SHORT_LOOP
      for (int32_t y = height.starts[row]; y < height.starts[row + 1]; ++y) {
        const Index line = (depth.taps[z].source * height.sources + height.taps[y].source) * width.sources;
        const float weight = depth.taps[z].weight * height.taps[y].weight;
        CONVOY_SHORT_LOOP
        for (int32_t x = width.starts[column]; x < width.starts[column + 1]; ++x) {
          const Index voxel = line + width.taps[x].source;
          visit(voxel, (first + voxel) * packs.value() + thread % packs, weight * width.taps[x].weight);
        }
      }
    }
  }
};

/// Copies a table to the GPU, and keeps its memory in `buffers`.
template <typename Entry>
const Entry* upload_table(const Context& context, const std::vector<Entry>& entries,
                          std::vector<DeviceBuffer>& buffers) {
  const size_t bytes = entries.size() * sizeof(Entry);
  std::byte* copy = buffers.emplace_back(allocate(context, static_cast<int64_t>(bytes))).bytes();
  check(cudaMemcpyAsync(copy, entries.data(), bytes, cudaMemcpyHostToDevice, context.stream), "copy in");
  check(cudaStreamSynchronize(context.stream), "copy in");
  return reinterpret_cast<const Entry*>(copy);
}

template <typename P>
void gather_weighted_sums(cudaStream_t stream, VolumeTable table, Pass pass, const KernelArgs& args) {
  const P* source = operand<P>(args, source_role(pass));
  P* result = operand<P>(args, destination_role(pass));
  launch_each(stream, table.threads(args.samples), [=] CONVOY_KERNEL(Index thread) {
    Floats<P> sums{};
    table.for_each_tap(thread, [&](Index /*voxel*/, Index place, float weight) {
      const P values = source[place];
      for (Index j = 0; j < P::kSize; ++j) sums[j] += weight * widen(values[j]);
    });
    result[thread] = pack_of<P>([&](Index j) { return sums[j]; });
  });
}

template <typename P>
void gather_volume_maxima(cudaStream_t stream, VolumeTable table, const KernelArgs& args) {
  const P* x = operand<P>(args, Role::Input);
  P* y = operand<P>(args, Role::Output);
  auto* record = operand<Pack<int32_t, P::kSize>>(args, Role::Record);
  launch_each(stream, table.threads(args.samples), [=] CONVOY_KERNEL(Index thread) {
    Floats<P> largest{};
    Pack<int32_t, P::kSize> winners{};
    bool is_first = true;
    table.for_each_tap(thread, [&](Index voxel, Index place, float /*weight*/) {
      const P values = x[place];
      for (Index j = 0; j < P::kSize; ++j) {
        const float value = widen(values[j]);
        const bool wins = is_first || value > largest[j] || std::isnan(value);
        largest[j] = wins ? value : largest[j];
        winners[j] = wins ? static_cast<int32_t>(voxel) : winners[j];
      }
      is_first = false;
    });
    y[thread] = pack_of<P>([&](Index j) { return largest[j]; });
    if (record != nullptr) record[thread] = winners;
  });
}

template <typename P>
void gather_recorded(cudaStream_t stream, VolumeTable table, const KernelArgs& args) {
  const P* dy = operand<P>(args, Role::OutputGradient);
  const auto* record = operand<Pack<int32_t, P::kSize>>(args, Role::Record);
  P* dx = operand<P>(args, Role::InputGradient);
  launch_each(stream, table.threads(args.samples), [=] CONVOY_KERNEL(Index thread) {
    const auto own = static_cast<int32_t>(table.voxel_of(thread));
    Floats<P> sums{};
    table.for_each_tap(thread, [&](Index /*voxel*/, Index place, float /*weight*/) {
      const Pack<int32_t, P::kSize> winners = record[place];
      const P gradient = dy[place];
      for (Index j = 0; j < P::kSize; ++j) sums[j] += winners[j] == own ? widen(gradient[j]) : 0;
    });
    dx[thread] = pack_of<P>([&](Index j) { return sums[j]; });
  });
}

std::unique_ptr<Kernel> gathering_kernel(const KernelSpec& spec, const Context& context, bool takes_maxima) {
  const VolumeTaps taps = volume_taps(spec.op, spec.input, spec.pass);
  const auto buffers = std::make_shared<std::vector<DeviceBuffer>>();
  const auto upload = [&](const AxisTaps& axis) {
    return AxisTable{upload_table(context, axis.starts, *buffers), upload_table(context, axis.taps, *buffers),
                     Divisor(axis.places()), narrow_count(axis.sources)};
  };
  const int64_t size = pack_size(context, spec.input[0]);
  const VolumeTable table{upload(taps[0]), upload(taps[1]), upload(taps[2]), Divisor(spec.input[0] / size),
                          Divisor(taps[0].places() * taps[1].places() * taps[2].places())};
  return kernel_of_packs(
      context, size, [=, kept = buffers, stream = context.stream, pass = spec.pass](auto pack, const KernelArgs& args) {
        if (!takes_maxima) return gather_weighted_sums<decltype(pack)>(stream, table, pass, args);
        if (pass == Pass::BackwardData) return gather_recorded<decltype(pack)>(stream, table, args);
        gather_volume_maxima<decltype(pack)>(stream, table, args);
      });
}

}  // namespace

std::unique_ptr<Kernel> make_kernel(const Resize& /*op*/, const KernelSpec& spec, const Context& context) {
  return gathering_kernel(spec, context, false);
}

std::unique_ptr<Kernel> make_kernel(const AvgPool3d& /*op*/, const KernelSpec& spec, const Context& context) {
  return gathering_kernel(spec, context, false);
}

std::unique_ptr<Kernel> make_kernel(const MaxPool3d& /*op*/, const KernelSpec& spec, const Context& context) {
  return gathering_kernel(spec, context, true);
}

}  // namespace convoy::cuda
