#include "device/cpu/channel_loops.h"
#include "device/cpu/kernels.h"
#include "device/cpu/simd/loops.h"
#include "device/cpu/threads.h"

namespace convoy::cpu {
namespace {

/// The forward pass divides the output's rows among threads. The backward pass divides samples, as windows may overlap.
template <typename Forward, typename Backward>
std::unique_ptr<Kernel> pooling_kernel(const WindowShapes& shapes, Pass pass, Forward forward, Backward backward) {
  const int64_t inputs = element_count(shapes.input);
  const int64_t outputs = element_count(shapes.output);
  if (pass != Pass::BackwardData) {
    return kernel_from([=](const KernelArgs& args) {
      parallel_for({0, args.samples * shapes.output[1]}, inputs / shapes.output[1],
                   [&](Range rows) { forward(shapes, rows, args); });
    });
  }
  return kernel_from([=](const KernelArgs& args) {
    parallel_for({0, args.samples}, inputs, [&](Range samples) {
      for (int64_t i = samples.begin; i < samples.end; ++i)
        backward(shapes, args, i * outputs, args[Role::InputGradient] + i * inputs);
    });
  });
}

std::unique_ptr<Kernel> whole_average_kernel(const KernelSpec& spec) {
  const ChannelLoops loops(spec.input, spec);
  const int64_t channels = spec.input[0];
  const double share = 1 / static_cast<double>(pixel_count(spec.input));
  if (spec.pass == Pass::BackwardData) {
    return loops.kernel([=](const KernelArgs& args) {
      loops.map(args, nullptr, nullptr, args[Role::InputGradient], [&](int64_t sample, const ColumnMap& map) {
        scale_values(args[Role::OutputGradient] + sample * channels, share, channels, map.shift);
      });
    });
  }
  return loops.kernel([=](const KernelArgs& args) {
    loops.sum(args, {args[Role::Input]}, {args[Role::Input]}, [&](int64_t sample, const ChannelSums& totals) {
      scale_values(totals.sums, share, channels, args[Role::Output] + sample * channels);
    });
  });
}

}  // namespace

std::unique_ptr<Kernel> make_kernel(const MaxPool& op, const KernelSpec& spec) {
  return pooling_kernel(
      {op.window, spec.input, spec.output()}, spec.pass,
      [](const WindowShapes& shapes, Range rows, const KernelArgs& args) {
        max_pool(shapes, rows, args[Role::Input], args[Role::Output], args.record());
      },
      [](const WindowShapes& shapes, const KernelArgs& args, int64_t out, float* input_gradient) {
        max_pool_gradient(shapes, args[Role::OutputGradient] + out, args.record() + out, input_gradient);
      });
}

std::unique_ptr<Kernel> make_kernel(const AvgPool& op, const KernelSpec& spec) {
  if (is_whole_image(op.window, spec)) return whole_average_kernel(spec);
  return pooling_kernel(
      {op.window, spec.input, spec.output(), op.count_padding}, spec.pass,
      [](const WindowShapes& shapes, Range rows, const KernelArgs& args) {
        avg_pool(shapes, rows, args[Role::Input], args[Role::Output]);
      },
      [](const WindowShapes& shapes, const KernelArgs& args, int64_t out, float* input_gradient) {
        avg_pool_gradient(shapes, args[Role::OutputGradient] + out, input_gradient);
      });
}

}  // namespace convoy::cpu
