#include "device/reference/kernels.h"

namespace convoy::reference {
namespace {

/// Calls `visit(input index, weight index, output index)` for every product in the convolution.
template <typename AnyConv, typename Visit>
void for_each_product(const AnyConv& op, const Shape& input, int64_t samples, Visit visit) {
  const Shape output = op.output_shape(input);
  if constexpr (requires { op.adjoint(input); }) {
    for_each_product(op.adjoint(input), output, samples, [&](int64_t o, int64_t w, int64_t i) { visit(i, w, o); });
  } else {
    const Shape source = as_image(input);
    const Shape result = as_image(output);
    const int64_t group_inputs = input[0] / op.groups;
    const int64_t group_outputs = output[0] / op.groups;
    for_each_tap(op.window, input, output, samples, [&](int64_t sample, int64_t out, int64_t in, int64_t tap) {
      for (int64_t to = 0; to < output[0]; ++to) {
        const int64_t first = at(source, sample, in, to / group_outputs * group_inputs);
        for (int64_t from = 0; from < group_inputs; ++from)
          visit(first + from, (to * group_inputs + from) * op.window.area() + tap, at(result, sample, out, to));
      }
    });
  }
}

template <typename AnyConv>
void convolve(const AnyConv& op, const Shape& input, Pass pass, const KernelArgs& args) {
  const float* x = args[Role::Input];
  const float* weight = args[Role::Weight];
  const float* dy = args[Role::OutputGradient];
  const int64_t outputs = args.samples * element_count(op.output_shape(input));
  std::vector<double> sums;

  if (pass == Pass::BackwardData) {
    sums.resize(args.samples * element_count(input));
    for_each_product(op, input, args.samples,
                     [&](int64_t i, int64_t w, int64_t o) { sums[i] += double{weight[w]} * dy[o]; });
    store_sums(sums, args[Role::InputGradient]);
  } else if (pass == Pass::BackwardWeights) {
    sums.resize(op.channels * (input[0] / op.groups) * op.window.area());
    for_each_product(op, input, args.samples,
                     [&](int64_t i, int64_t w, int64_t o) { sums[w] += double{x[i]} * dy[o]; });
    store_sums(sums, args[Role::WeightGradient], args.accumulate);
    sums.assign(op.channels, 0);
    for (int64_t o = 0; o < outputs; ++o) sums[o % op.channels] += dy[o];
    if (op.bias) store_sums(sums, args[Role::BiasGradient], args.accumulate);
  } else {
    for (int64_t o = 0; o < outputs; ++o) sums.push_back(op.bias ? args[Role::Bias][o % op.channels] : 0);
    for_each_product(op, input, args.samples,
                     [&](int64_t i, int64_t w, int64_t o) { sums[o] += double{x[i]} * weight[w]; });
    store_sums(sums, args[Role::Output]);
  }
}

}  // namespace

void run(const Conv& op, const KernelSpec& spec, const KernelArgs& args) { convolve(op, spec.input, spec.pass, args); }

void run(const Conv3d& op, const KernelSpec& spec, const KernelArgs& args) {
  convolve(op, spec.input, spec.pass, args);
}

void run(const ConvTranspose& op, const KernelSpec& spec, const KernelArgs& args) {
  convolve(op, spec.input, spec.pass, args);
}

void run(const ConvTranspose3d& op, const KernelSpec& spec, const KernelArgs& args) {
  convolve(op, spec.input, spec.pass, args);
}

/// A dense layer is the convolution of an image of one pixel.
void run(const Dense& op, const KernelSpec& spec, const KernelArgs& args) {
  convolve(Conv{.channels = op.outputs, .bias = op.bias}, {spec.input[0], 1, 1}, spec.pass, args);
}

void run(const Embedding& op, const KernelSpec& spec, const KernelArgs& args) {
  const bool backward = spec.pass == Pass::BackwardWeights;
  const int64_t items = args.samples * element_count(spec.input);
  std::vector<double> sums((backward ? op.categories : items) * op.width);
  for (int64_t item = 0; item < items; ++item) {
    const int64_t row = op.row_of(args[Role::Input][item]);
    for (int64_t column = 0; row >= 0 && column < op.width; ++column) {
      const int64_t w = row * op.width + column;
      const int64_t o = item * op.width + column;
      sums[backward ? w : o] += backward ? args[Role::OutputGradient][o] : args[Role::Weight][w];
    }
  }
  store_sums(sums, args[backward ? Role::WeightGradient : Role::Output], backward && args.accumulate);
}

}  // namespace convoy::reference
