#include <cmath>

#include "device/reference/kernels.h"

namespace convoy::reference {
namespace {

/// What the sum at an output pixel is divided by.
double counted_taps(const AvgPool& op, const Shape& input, const std::array<int64_t, 2>& place) {
  double area = 1;
  for (size_t axis = 0; axis < 2; ++axis) {
    const int64_t first = op.count_padding ? -op.window.padding[axis] : 0;
    const int64_t end = input[axis + 1] + (op.count_padding ? op.window.padding_after()[axis] : 0);
    double taps = 0;
    for (int64_t tap = 0; tap < op.window.kernel[axis]; ++tap) {
      const int64_t position = tap_position(op.window, axis, place[axis], tap);
      if (position >= first && position < end) ++taps;
    }
    area *= taps;
  }
  return area;
}

}  // namespace

void run(const MaxPool& op, const KernelSpec& spec, const KernelArgs& args) {
  const Shape& input = spec.input;
  const Shape output = spec.output();
  const int64_t outputs = element_count(output);
  if (spec.pass == Pass::BackwardData) {
    std::vector<double> sums(args.samples * element_count(input));
    for (int64_t o = 0; o < args.samples * outputs; ++o) {
      sums[at(input, o / outputs, args.record()[o], o % output[0])] += args[Role::OutputGradient][o];
    }
    store_sums(sums, args[Role::InputGradient]);
    return;
  }
  std::vector<bool> started(args.samples * outputs);
  for_each_tap(op.window, input, output, args.samples, [&](int64_t sample, int64_t out, int64_t in, int64_t /*tap*/) {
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

void run(const AvgPool& op, const KernelSpec& spec, const KernelArgs& args) {
  const Shape output = spec.output();
  const bool backward = spec.pass == Pass::BackwardData;
  const float* source = args[backward ? Role::OutputGradient : Role::Input];
  std::vector<double> sums(args.samples * element_count(backward ? spec.input : output));
  std::vector<double> divisors(pixel_count(output));
  for (int64_t out = 0; out < pixel_count(output); ++out)
    divisors[out] = counted_taps(op, spec.input, {out / output[2], out % output[2]});
  for_each_tap(op.window, spec.input, output, args.samples,
               [&](int64_t sample, int64_t out, int64_t in, int64_t /*tap*/) {
                 for (int64_t channel = 0; channel < output[0]; ++channel) {
                   const int64_t i = at(spec.input, sample, in, channel);
                   const int64_t o = at(output, sample, out, channel);
                   sums[backward ? i : o] += source[backward ? o : i] / divisors[out];
                 }
               });
  store_sums(sums, args[backward ? Role::InputGradient : Role::Output]);
}

}  // namespace convoy::reference
