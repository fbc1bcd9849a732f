#include "device/cpu/channel_loops.h"
#include "device/cpu/in_floats.h"
#include "device/cpu/kernels.h"
#include "device/cpu/simd/loops.h"
#include "device/cpu/threads.h"

namespace convoy::cpu {
namespace {

/// The forward pass divides the output's rows among threads. The backward pass divides samples, as windows may overlap.
template <typename Forward, typename Backward>
std::unique_ptr<Kernel> pooling_kernel(const WindowShapes& shapes, const KernelSpec& spec, Forward forward,
                                       Backward backward) {
  const int64_t inputs = element_count(shapes.input);
  const int64_t outputs = element_count(shapes.output);
  if (spec.pass != Pass::BackwardData) {
    return kernel_from([=](const KernelArgs& args) {
      parallel_for({0, args.samples * shapes.output[1]}, inputs / shapes.output[1],
                   [&](Range rows) { forward(shapes, rows, args); });
    });
  }
  const auto make = [&](const KernelSpec& /*spec*/) {
    return kernel_from([=](const KernelArgs& args) {
      parallel_for({0, args.samples}, inputs, [&](Range samples) {
        for (int64_t i = samples.begin; i < samples.end; ++i)
          backward(shapes, args, i * outputs, operand(args, Role::InputGradient) + i * inputs);
      });
    });
  };
  const bool overlap =
      shapes.window.reach(0) > shapes.window.stride[0] || shapes.window.reach(1) > shapes.window.stride[1];
  return overlap ? in_floats(spec, make) : make(spec);
}

std::unique_ptr<Kernel> whole_average_kernel(const KernelSpec& spec) {
  const ChannelLoops loops(spec.input, spec);
  const int64_t channels = spec.input[0];
  const double share = 1 / static_cast<double>(pixel_count(spec.input));
  if (spec.pass == Pass::BackwardData) {
    return loops.kernel([=](const KernelArgs& args) {
      loops.map(args, {}, {}, operand(args, Role::InputGradient),
                [&](int64_t sample, const ColumnMap& map, bool /*follows*/) {
                  convert(operand(args, Role::OutputGradient) + sample * channels, channels, map.shift);
                  scale_values(map.shift, share, channels, map.shift);
                });
    });
  }
  return loops.kernel([=](const KernelArgs& args) {
    loops.sum(args, {operand(args, Role::Input)}, {operand(args, Role::Input)},
              [&](int64_t sample, const ChannelSums& totals) {
                store_scaled(totals.sums, share, channels, operand(args, Role::Output) + sample * channels);
              });
  });
}

}  // namespace

std::unique_ptr<Kernel> make_kernel(const MaxPool& op, const KernelSpec& spec) {
  return pooling_kernel(
      {op.window, spec.input, spec.output()}, spec,
      [](const WindowShapes& shapes, Range rows, const KernelArgs& args) {
        max_pool(shapes, rows, operand(args, Role::Input), operand(args, Role::Output), operand(args, Role::Record));
      },
      [](const WindowShapes& shapes, const KernelArgs& args, int64_t out, Values input_gradient) {
        max_pool_gradient(shapes, operand(args, Role::OutputGradient) + out, operand(args, Role::Record) + out,
                          input_gradient);
      });
}

std::unique_ptr<Kernel> make_kernel(const AvgPool& op, const KernelSpec& spec) {
  if (is_whole_image(op.window, spec)) return whole_average_kernel(spec);
  return pooling_kernel(
      {op.window, spec.input, spec.output(), op.count_padding}, spec,
      [](const WindowShapes& shapes, Range rows, const KernelArgs& args) {
        avg_pool(shapes, rows, operand(args, Role::Input), operand(args, Role::Output));
      },
      [](const WindowShapes& shapes, const KernelArgs& args, int64_t out, Values input_gradient) {
        avg_pool_gradient(shapes, operand(args, Role::OutputGradient) + out, input_gradient);
      });
}

}  // namespace convoy::cpu
