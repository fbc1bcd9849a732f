#include <optional>

#include "device/reference/kernels.h"

namespace convoy::reference {
namespace {

/// `source(index, flat index in PyTorch's order)` maps an output's index to the input's, or to nothing for `filling`.
template <typename Source>
void move_values(const KernelSpec& spec, const KernelArgs& args, float filling, Source source) {
  const Shape output = spec.output();
  std::vector<double> sums(args.samples * element_count(spec.input));
  for_each_index(output, args.samples, [&](int64_t sample, const Index& index, int64_t flat) {
    const std::optional<Index> from = source(index, flat);
    const int64_t o = at(output, sample, index);
    if (spec.pass != Pass::BackwardData) {
      args[Role::Output][o] = from ? args[Role::Input][at(spec.input, sample, *from)] : filling;
    } else if (from) {
      sums[at(spec.input, sample, *from)] += args[Role::OutputGradient][o];
    }
  });
  if (spec.pass == Pass::BackwardData) store_sums(sums, args[Role::InputGradient]);
}

/// Maps a position outside an axis of `size` to the position that it copies. Not for PadMode::Constant.
int64_t fold_back(PadMode mode, int64_t position, int64_t size) {
  if (mode == PadMode::Replicate) return position < 0 ? 0 : size - 1;
  if (mode == PadMode::Reflect) return position < 0 ? -position : 2 * (size - 1) - position;
  return position < 0 ? size - 1 - (-position - 1) % size : position % size;
}

}  // namespace

void run(const Flatten& op, const KernelSpec& spec, const KernelArgs& args) {
  const int64_t channels = spec.input[0];
  move_values(spec, args, 0, [&](const Index& /*index*/, int64_t flat) {
    return index_of(spec.input, op.channels_last ? flat % channels * pixel_count(spec.input) + flat / channels : flat);
  });
}

void run(const Reshape& /*op*/, const KernelSpec& spec, const KernelArgs& args) {
  move_values(spec, args, 0, [&](const Index& /*index*/, int64_t flat) { return index_of(spec.input, flat); });
}

void run(const Transpose& op, const KernelSpec& spec, const KernelArgs& args) {
  move_values(spec, args, 0, [&](const Index& index, int64_t /*flat*/) {
    Index from(index.size());
    for (size_t axis = 0; axis < index.size(); ++axis) from[op.axes[axis]] = index[axis];
    return from;
  });
}

void run(const Pad& op, const KernelSpec& spec, const KernelArgs& args) {
  move_values(spec, args, op.value, [&](Index index, int64_t /*flat*/) -> std::optional<Index> {
    for (size_t axis = 0; axis < index.size(); ++axis) {
      index[axis] -= op.before[axis];
      if (index[axis] >= 0 && index[axis] < spec.input[axis]) continue;
      if (op.mode == PadMode::Constant) return std::nullopt;
      index[axis] = fold_back(op.mode, index[axis], spec.input[axis]);
    }
    return index;
  });
}

void run(const Resize& op, const KernelSpec& spec, const KernelArgs& args) {
  const Shape output = spec.output();
  const size_t axes = output.size() - 1;
  const bool backward = spec.pass == Pass::BackwardData;
  std::vector<std::vector<ResizeSource>> sources;
  for (size_t axis = 1; axis <= axes; ++axis) sources.push_back(op.sources(spec.input, axis));
  std::vector<double> sums(args.samples * element_count(backward ? spec.input : output));
  for_each_index(output, args.samples, [&](int64_t sample, const Index& index, int64_t /*flat*/) {
    // Each bit of `corner` picks the lower or the upper neighbour along an axis.
    for (size_t corner = 0; corner < size_t{1} << axes; ++corner) {
      Index from = index;
      double weight = 1;
      for (size_t axis = 0; axis < axes; ++axis) {
        const auto [low, share] = sources[axis][index[axis + 1]];
        const bool is_upper = (corner >> axis & 1) != 0;
        from[axis + 1] = is_upper ? low + 1 : low;
        weight *= is_upper ? share : 1 - share;
      }
      const int64_t i = at(spec.input, sample, from);
      const int64_t o = at(output, sample, index);
      if (weight != 0) sums[backward ? i : o] += weight * args[source_role(spec.pass)][backward ? o : i];
    }
  });
  store_sums(sums, args[destination_role(spec.pass)]);
}

}  // namespace convoy::reference
