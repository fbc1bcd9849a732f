#include <cmath>

#include "device/reference/kernels.h"

namespace convoy::reference {
namespace {

/// The taps along one axis that an average counts.
double counted_taps(const Window& window, size_t axis, int64_t place, int64_t size, bool count_padding) {
  const int64_t first = count_padding ? -window.padding[axis] : 0;
  const int64_t end = size + (count_padding ? window.padding_after()[axis] : 0);
  double taps = 0;
  for (int64_t tap = 0; tap < window.kernel[axis]; ++tap) {
    const int64_t position = tap_position(window, axis, place, tap);
    if (position >= first && position < end) ++taps;
  }
  return taps;
}

/// What the sum at an output pixel is divided by.
template <typename AnyPool>
double divisor_at(const AnyPool& op, const Shape& input, const Index& place) {
  double area = 1;
  for (size_t axis = 0; axis + 1 < input.size(); ++axis) {
    if constexpr (std::is_same_v<AnyPool, AvgPool3d>) {
      area *= counted_taps(op.window.along(axis), 1, place[axis + 1], input[axis + 1], op.count_padding);
    } else {
      area *= counted_taps(op.window, axis, place[axis + 1], input[axis + 1], op.count_padding);
    }
  }
  return area;
}

/// `for_each_pair(visit)` calls `visit(sample, output pixel, input pixel, tap)` for all that is pooled. An output that
/// has no input is zero.
template <typename ForEachPair>
void pool_maxima(const KernelSpec& spec, const KernelArgs& args, ForEachPair for_each_pair) {
  const Shape input = as_image(spec.input);
  const Shape output = as_image(spec.output());
  const int64_t outputs = element_count(output);
  if (spec.pass == Pass::BackwardData) {
    std::vector<double> sums(args.samples * element_count(input));
    for (int64_t o = 0; o < args.samples * outputs; ++o) {
      if (args.record()[o] >= 0)
        sums[at(input, o / outputs, args.record()[o], o % output[0])] += args[Role::OutputGradient][o];
    }
    store_sums(sums, args[Role::InputGradient]);
    return;
  }
  std::vector<bool> started(args.samples * outputs);
  std::fill_n(args[Role::Output], started.size(), 0.0F);
  if (spec.pass == Pass::Forward) std::fill_n(args.record(), started.size(), -1);
  for_each_pair([&](int64_t sample, int64_t out, int64_t in, int64_t /*tap*/) {
    for (int64_t channel = 0; channel < input[0]; ++channel) {
      const int64_t o = at(output, sample, out, channel);
      const float value = args[Role::Input][at(input, sample, in, channel)];
      if (!started[o] || value > args[Role::Output][o] || std::isnan(value)) {
        args[Role::Output][o] = value;
        if (spec.pass == Pass::Forward) args.record()[o] = static_cast<int32_t>(in);
      }
      started[o] = true;
    }
  });
}

template <typename AnyPool>
void pool_averages(const AnyPool& op, const KernelSpec& spec, const KernelArgs& args) {
  const Shape input = as_image(spec.input);
  const Shape output = as_image(spec.output());
  const bool backward = spec.pass == Pass::BackwardData;
  const float* source = args[source_role(spec.pass)];
  std::vector<double> sums(args.samples * element_count(backward ? input : output));
  std::vector<double> divisors(pixel_count(output));
  for (int64_t out = 0; out < pixel_count(output); ++out)
    divisors[out] = divisor_at(op, spec.input, index_of(spec.output(), out));
  for_each_tap(op.window, spec.input, spec.output(), args.samples,
               [&](int64_t sample, int64_t out, int64_t in, int64_t /*tap*/) {
                 for (int64_t channel = 0; channel < output[0]; ++channel) {
                   const int64_t i = at(input, sample, in, channel);
                   const int64_t o = at(output, sample, out, channel);
                   sums[backward ? i : o] += source[backward ? o : i] / divisors[out];
                 }
               });
  store_sums(sums, args[destination_role(spec.pass)]);
}

/// As for_each_tap(), for the items that a masked pool counts.
template <typename Visit>
void for_each_counted_item(const KernelSpec& spec, const KernelArgs& args, Visit visit) {
  const int64_t items = pixel_count(spec.input);
  for (int64_t i = 0; i < args.samples * items; ++i) {
    if (args[Role::Other][i] != 0) visit(i / items, 0, i % items, 0);
  }
}

}  // namespace

void run(const MaxPool& op, const KernelSpec& spec, const KernelArgs& args) {
  pool_maxima(spec, args, [&](auto visit) { for_each_tap(op.window, spec.input, spec.output(), args.samples, visit); });
}

void run(const MaxPool3d& op, const KernelSpec& spec, const KernelArgs& args) {
  pool_maxima(spec, args, [&](auto visit) { for_each_tap(op.window, spec.input, spec.output(), args.samples, visit); });
}

void run(const MaskedMaxPool& /*op*/, const KernelSpec& spec, const KernelArgs& args) {
  pool_maxima(spec, args, [&](auto visit) { for_each_counted_item(spec, args, visit); });
}

void run(const AvgPool& op, const KernelSpec& spec, const KernelArgs& args) { pool_averages(op, spec, args); }
void run(const AvgPool3d& op, const KernelSpec& spec, const KernelArgs& args) { pool_averages(op, spec, args); }

void run(const MaskedAvgPool& /*op*/, const KernelSpec& spec, const KernelArgs& args) {
  const Shape input = as_image(spec.input);
  const bool backward = spec.pass == Pass::BackwardData;
  std::vector<double> counts(args.samples);
  for_each_counted_item(spec, args, [&](int64_t sample, auto... /*place*/) { ++counts[sample]; });
  std::vector<double> sums(args.samples * (backward ? element_count(input) : input[0]));
  for_each_counted_item(spec, args, [&](int64_t sample, int64_t /*out*/, int64_t item, int64_t /*tap*/) {
    for (int64_t channel = 0; channel < input[0]; ++channel) {
      const int64_t i = at(input, sample, item, channel);
      const int64_t o = sample * input[0] + channel;
      sums[backward ? i : o] += args[source_role(spec.pass)][backward ? o : i] / counts[sample];
    }
  });
  store_sums(sums, args[destination_role(spec.pass)]);
}

}  // namespace convoy::reference
