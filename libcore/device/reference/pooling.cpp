#include <cmath>

#include "device/reference/kernels.h"

namespace convoy::reference {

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
  for_each_tap(op.window, spec.input, output, args.samples,
               [&](int64_t sample, int64_t out, int64_t in, int64_t /*tap*/) {
                 for (int64_t channel = 0; channel < output[0]; ++channel) {
                   const int64_t i = at(spec.input, sample, in, channel);
                   const int64_t o = at(output, sample, out, channel);
                   sums[backward ? i : o] += source[backward ? o : i] / static_cast<double>(op.window.area());
                 }
               });
  store_sums(sums, args[backward ? Role::InputGradient : Role::Output]);
}

}  // namespace convoy::reference
