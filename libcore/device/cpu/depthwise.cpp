#include "device/cpu/depthwise.h"

#include <algorithm>

#include "device/cpu/threads.h"
#include "device/cpu/vector_loops.h"
#include "device/host_device.h"

namespace convoy::cpu {
namespace {

class DepthwiseDataKernel final : public Kernel {
 public:
  explicit DepthwiseDataKernel(WindowShapes shapes) : shapes_(std::move(shapes)) {}

  int64_t packed_bytes() const override { return 4 * shapes_.window.area() * shapes_.input[0]; }

  void pack(const KernelArgs& args, int64_t /*part*/, std::byte* packed) override {
    const float* weight = args[Role::Weight];
    const int64_t taps = shapes_.window.area();
    const int64_t channels = shapes_.input[0];
    for (int64_t i = 0; i < channels * taps; ++i)
      reinterpret_cast<float*>(packed)[i % taps * channels + i / taps] = weight[i];
  }

  void run(const KernelArgs& args) override {
    const Shape& input = shapes_.input;
    share_out({0, args.samples * input[1]}, input[2] * input[0] * shapes_.window.area(), [&](Range rows) {
      depthwise_input_gradient(shapes_, rows, reinterpret_cast<const float*>(args.packed), args[Role::OutputGradient],
                               args[Role::InputGradient]);
    });
  }

 private:
  WindowShapes shapes_;
};

/// Each thread sums over its own rows of the output, into [tap][channel] and then a bias for each channel.
std::unique_ptr<Kernel> depthwise_weight_kernel(const WindowShapes& shapes, bool bias) {
  const int64_t channels = shapes.input[0];
  const int64_t taps = shapes.window.area();
  const int64_t line = shapes.output[2] * channels;
  const int64_t threads = thread_count();
  const int64_t stride = round_up((taps + 1) * channels, kWidestVector);
  const auto run = [=](const KernelArgs& args) {
    auto* total = reinterpret_cast<float*>(args.scratch);
    const float* gradient = args[Role::OutputGradient];
    std::fill_n(total, threads * stride, 0.0F);
    share_out({0, args.samples * shapes.output[1]}, line * taps, [&](Range rows) {
      float* sums = total + thread_index() * stride;
      depthwise_weight_gradient(shapes, rows, args[Role::Input], gradient, sums);
      for (int64_t row = rows.begin; row < rows.end && bias; ++row)
        sum_rows(gradient + row * line, shapes.output[2], channels, true, sums + taps * channels);
    });
    sum_rows(total + stride, threads - 1, stride, true, total);
    for (int64_t channel = 0; channel < channels; ++channel) {
      float* weights = args[Role::WeightGradient] + channel * taps;
      for (int64_t tap = 0; tap < taps; ++tap)
        weights[tap] = total[tap * channels + channel] + (args.accumulate ? weights[tap] : 0);
    }
    if (bias) sum_rows(total + taps * channels, 1, channels, args.accumulate, args[Role::BiasGradient]);
  };
  return kernel_from(run, 4 * threads * stride);
}

}  // namespace

bool own_depthwise_pays(const Conv& op, const KernelSpec& spec) {
  if (op.groups == 1 || op.groups != op.channels || op.groups != spec.input[0]) return false;
  const Window& window = op.window;
  const bool dilated = window.dilation != Window::Pair{1, 1};
  const bool usual = window.kernel == Window::Pair{3, 3} && std::ranges::max(window.stride) <= 2 &&
                     std::max(std::ranges::max(window.padding), std::ranges::max(window.padding_after())) <= 1;
  return spec.pass == Pass::BackwardWeights ? dilated || !usual : dilated && spec.pass == Pass::BackwardData;
}

std::unique_ptr<Kernel> make_depthwise_kernel(const Conv& op, const KernelSpec& spec) {
  const WindowShapes shapes{op.window, spec.input, spec.output()};
  if (spec.pass == Pass::BackwardData) return std::make_unique<DepthwiseDataKernel>(shapes);
  return depthwise_weight_kernel(shapes, op.bias);
}

}  // namespace convoy::cpu
