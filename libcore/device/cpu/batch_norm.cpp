#include "device/cpu/channel_loops.h"
#include "device/cpu/kernels.h"

namespace convoy::cpu {
namespace {

struct BatchNormPasses {
  void forward(const KernelArgs& args, bool running) const {
    loops.map(args, args[Role::Input], nullptr, args[Role::Output], [&](int64_t sample, const ColumnMap& map) {
      std::copy_n(running ? args[Role::RunningMean] : means(args, sample), channels, map.centre);
      divide_by_deviations(args[Role::Weight], running ? args[Role::RunningVariance] : variances(args, sample), epsilon,
                           channels, map.scale);
      std::copy_n(args[Role::Bias], channels, map.shift);
    });
  }

  void backward_sums(const KernelArgs& args) const {
    const Deviations input{args[Role::Input], args[Role::Statistics]};
    loops.sum(args, {args[Role::OutputGradient]}, input, [&](int64_t sample, const ChannelSums& totals) {
      float* gradients = args[Role::GradientStatistics] + sample * 2 * channels;
      float* products = gradients + channels;
      scale_values(totals.sums, 1 / pixels, channels, gradients);
      scale_values(totals.products, 1 / pixels, channels, products);
      divide_by_deviations(products, variances(args, sample), epsilon, channels, products);
    });
  }

  void backward_weights(const KernelArgs& args) const {
    auto* sums = reinterpret_cast<float*>(args.scratch);
    sum_rows(args[Role::GradientStatistics], args.samples, 2 * channels, false, sums);
    scale_values(sums, pixels, 2 * channels, sums);
    sum_rows(sums, 1, channels, args.accumulate, args[Role::BiasGradient]);
    sum_rows(sums + channels, 1, channels, args.accumulate, args[Role::WeightGradient]);
  }

  /// weight / deviation * (gradient - its mean - normalised input * the mean of their product)
  void backward_data(const KernelArgs& args) const {
    const auto prepare = [&](int64_t sample, const ColumnMap& map) {
      const float* gradients = args[Role::GradientStatistics] + sample * 2 * channels;
      std::copy_n(means(args, sample), channels, map.centre);
      divide_by_deviations(args[Role::Weight], variances(args, sample), epsilon, channels, map.gain);
      divide_by_deviations(gradients + channels, variances(args, sample), epsilon, channels, map.scale);
      for (int64_t channel = 0; channel < channels; ++channel) map.scale[channel] *= -map.gain[channel];
      std::copy_n(gradients, channels, map.y_centre);
    };
    loops.map(args, args[Role::Input], args[Role::OutputGradient], args[Role::InputGradient], prepare);
  }

  void frozen_backward_data(const KernelArgs& args) const {
    loops.map(args, args[Role::OutputGradient], nullptr, args[Role::InputGradient],
              [&](int64_t /*sample*/, const ColumnMap& map) {
                divide_by_deviations(args[Role::Weight], args[Role::RunningVariance], epsilon, channels, map.scale);
              });
  }

  const float* means(const KernelArgs& args, int64_t sample) const {
    return args[Role::Statistics] + sample * 2 * channels;
  }
  const float* variances(const KernelArgs& args, int64_t sample) const { return means(args, sample) + channels; }

  ChannelLoops loops;
  int64_t channels;
  double pixels;
  float epsilon;
};

}  // namespace

std::unique_ptr<Kernel> make_kernel(const BatchNorm& op, const KernelSpec& spec) {
  const BatchNormPasses passes{ChannelLoops(spec.input, spec), spec.input[0],
                               static_cast<double>(pixel_count(spec.input)), static_cast<float>(op.epsilon)};
  return passes.loops.kernel([passes, pass = spec.pass, frozen = op.frozen](const KernelArgs& args) {
    switch (pass) {
      case Pass::Sums: return passes.loops.measure(args, args[Role::Input], args[Role::Statistics]);
      case Pass::BackwardSums: return passes.backward_sums(args);
      case Pass::BackwardWeights: return passes.backward_weights(args);
      case Pass::BackwardData: return frozen ? passes.frozen_backward_data(args) : passes.backward_data(args);
      default: return passes.forward(args, frozen || pass == Pass::Inference);
    }
  });
}

}  // namespace convoy::cpu
