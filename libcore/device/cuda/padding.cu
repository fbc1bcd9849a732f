#include "device/cuda/indexing.h"
#include "device/cuda/launch.h"
#include "device/cuda/packs.h"

namespace convoy::cuda {
namespace {

/// The output positions that hold a copy of one input position. All but the last are `step` apart.
struct Copies {
  int first;
  int step;
  Index count;
  int last;

  CONVOY_ANYWHERE int at(Index k) const { return k + 1 == count ? last : first + static_cast<int>(k) * step; }
};

/// Aligned for the tests' host build: GCC 12's __builtin_clear_padding goes wrong after a long array that ends inside a
/// word.
struct alignas(8) PaddedAxis {
  Divisor input;
  Divisor output;
  int before = 0;

  CONVOY_ANYWHERE int size() const { return static_cast<int>(input.value()); }

  /// The input position that the output position `padded` copies, or -1 for the constant.
  CONVOY_ANYWHERE int source(PadMode mode, int padded) const {
    const int position = padded - before;
    const int last = size() - 1;
    if (position >= 0 && position <= last) return position;
    switch (mode) {
      case PadMode::Constant: return -1;
      case PadMode::Reflect: return position < 0 ? -position : last - (position - last);
      case PadMode::Replicate: return position < 0 ? 0 : last;
      default: return static_cast<int>(position < 0 ? last - (-position - 1) % input : position % input);
    }
  }

  CONVOY_ANYWHERE Copies copies(PadMode mode, int position) const {
    const int own = position + before;
    const int end = static_cast<int>(output.value());
    const int to_last = size() - 1 - position;
    switch (mode) {
      case PadMode::Constant: return {own, 0, own >= 0 && own < end ? 1U : 0U, own};
      case PadMode::Reflect: {
        const int first = position > 0 && position <= before ? before - position : own;
        const int last = to_last > 0 && to_last < end - own - to_last ? own + 2 * to_last : own;
        return {first, own - first, 1U + (first < own ? 1 : 0) + (last > own ? 1 : 0), last};
      }
      case PadMode::Replicate: {
        const int first = position == 0 ? 0 : own;
        const int last = to_last == 0 ? end - 1 : own;
        return {first, 1, static_cast<Index>(last - first + 1), last};
      }
      default: {
        const auto first = static_cast<int>(own % input);
        const Index more = (end - 1 - first) / input;
        return {first, size(), more + 1, first + static_cast<int>(more) * size()};
      }
    }
  }
};

struct Padding {
  PadMode mode;
  float value;
  PaddedAxis levels[kMaxAxes];  ///< The axes, innermost first; see axis_at_level(). The first counts packs.
};

template <typename P>
void pad_values(cudaStream_t stream, Padding padding, int64_t packs, const KernelArgs& args) {
  const P* x = operand<P>(args, Role::Input);
  P* y = operand<P>(args, Role::Output);
  launch_each(stream, args.samples * packs, [=] CONVOY_KERNEL(Index i) {
    Index rest = i;
    Index place = 0;
    Index stride = 1;
    bool is_constant = false;
    for (const PaddedAxis& axis : padding.levels) {
      const int position = axis.source(padding.mode, static_cast<int>(rest % axis.output));
      is_constant |= position < 0;
      place += position * stride;
      stride *= axis.input.value();
      rest = rest / axis.output;
    }
    if (is_constant) {
      y[i] = pack_of<P>([&](Index /*j*/) { return padding.value; });
    } else {
      y[i] = x[rest * stride + place];
    }
  });
}

template <typename P>
void sum_copies(cudaStream_t stream, Padding padding, int64_t packs, const KernelArgs& args) {
  const P* dy = operand<P>(args, Role::OutputGradient);
  P* dx = operand<P>(args, Role::InputGradient);
  launch_each(stream, args.samples * packs, [=] CONVOY_KERNEL(Index i) {
    Copies copies[kMaxAxes];
    Index sample = i;
    Index count = 1;
    for (size_t level = 0; level < kMaxAxes; ++level) {
      const PaddedAxis& axis = padding.levels[level];
      copies[level] = axis.copies(padding.mode, static_cast<int>(sample % axis.input));
      count *= copies[level].count;
      sample = sample / axis.input;
    }
    Floats<P> sums{};
    for (Index copy = 0; copy < count; ++copy) {
      Index rest = copy;
      Index place = sample;
      for (size_t level = kMaxAxes; level-- > 0;) {
        const Copies& along = copies[level];
        // Most values have one copy, and are spared the divisions.
        place = place * padding.levels[level].output.value() + (rest == 0 ? along.first : along.at(rest % along.count));
        if (rest != 0) rest /= along.count;
      }
      const P gradient = dy[place];
      for (Index j = 0; j < P::kSize; ++j) sums[j] += widen(gradient[j]);
    }
    dx[i] = pack_of<P>([&](Index j) { return sums[j]; });
  });
}

}  // namespace

std::unique_ptr<Kernel> make_kernel(const Pad& op, const KernelSpec& spec, const Context& context) {
  const Shape output = spec.output();
  const int64_t size = op.before[0] == 0 && op.after[0] == 0 ? pack_size(context, output[0]) : 1;
  Padding padding{op.mode, op.value, {}};
  for (size_t level = 0; level < output.size(); ++level) {
    const size_t axis = axis_at_level(output, level);
    const int64_t unit = axis == 0 ? size : 1;
    narrow_count(spec.input[axis] + std::abs(op.before[axis]));  // so that positions fit an int
    padding.levels[level] = {Divisor(spec.input[axis] / unit), Divisor(output[axis] / unit),
                             static_cast<int>(op.before[axis])};
  }
  const bool is_backward = spec.pass == Pass::BackwardData;
  const int64_t packs = element_count(is_backward ? spec.input : output) / size;
  return kernel_of_packs(context, size, [=, stream = context.stream](auto pack, const KernelArgs& args) {
    if (is_backward) return sum_copies<decltype(pack)>(stream, padding, packs, args);
    pad_values<decltype(pack)>(stream, padding, packs, args);
  });
}

}  // namespace convoy::cuda
