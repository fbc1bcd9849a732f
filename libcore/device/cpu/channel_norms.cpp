// Batch norm and group norm, whose statistics are over all the pixels of a channel.

#include <numeric>

#include "device/cpu/channel_loops.h"
#include "device/cpu/kernels.h"
#include "device/cpu/threads.h"

namespace convoy::cpu {
namespace {

struct BatchNormPasses {
  BatchNormPasses(const KernelSpec& spec, double op_epsilon)
      : loops(spec.input, spec),
        channels(spec.input[0]),
        pixels(static_cast<double>(pixel_count(spec.input))),
        epsilon(static_cast<float>(op_epsilon)),
        fusion(spec.fusion) {}

  void forward(const KernelArgs& args, bool running) const {
    const auto prepare = [&](int64_t sample, const ColumnMap& map, bool follows) {
      if (follows && (running || repeats(args, Role::Statistics, sample))) return;
      std::copy_n(running ? args[Role::RunningMean] : means(args, sample), channels, map.centre);
      divide_by_deviations(args[Role::Weight], running ? args[Role::RunningVariance] : variances(args, sample), epsilon,
                           channels, map.scale);
      std::copy_n(args[Role::Bias], channels, map.shift);
    };
    loops.map(args, operand(args, Role::Input), {}, operand(args, Role::Output), prepare,
              {fusion, Pass::Forward, args});
  }

  /// A sample of one pixel has nothing to sum.
  void backward_pixels(const KernelArgs& args, Range samples) const {
    for (int64_t sample = samples.begin; sample < samples.end; ++sample) {
      float* gradients = args[Role::GradientStatistics] + sample * 2 * channels;
      float* products = gradients + channels;
      convert(operand(args, Role::OutputGradient) + sample * channels, channels, gradients);
      convert(operand(args, Role::Input) + sample * channels, channels, products);
      const float* centres = means(args, sample);
      for (int64_t i = 0; i < channels; ++i) products[i] = (products[i] - centres[i]) * gradients[i];
      divide_by_deviations(products, variances(args, sample), epsilon, channels, products);
    }
  }

  void backward_sums(const KernelArgs& args) const {
    if (pixels == 1)
      return parallel_for({0, args.samples}, 6 * channels, [&](Range own) { backward_pixels(args, own); });
    const Deviations input{operand(args, Role::Input), args[Role::Statistics]};
    loops.sum(args, {operand(args, Role::OutputGradient)}, input, [&](int64_t sample, const ChannelSums& totals) {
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
    const auto prepare = [&](int64_t sample, const ColumnMap& map, bool follows) {
      if (follows && repeats(args, Role::Statistics, sample) && repeats(args, Role::GradientStatistics, sample)) return;
      const float* gradients = args[Role::GradientStatistics] + sample * 2 * channels;
      std::copy_n(means(args, sample), channels, map.centre);
      divide_by_deviations(args[Role::Weight], variances(args, sample), epsilon, channels, map.gain);
      divide_by_deviations(gradients + channels, variances(args, sample), epsilon, channels, map.scale);
      for (int64_t channel = 0; channel < channels; ++channel) map.scale[channel] *= -map.gain[channel];
      std::copy_n(gradients, channels, map.y_centre);
    };
    loops.map(args, operand(args, Role::Input), operand(args, Role::OutputGradient), operand(args, Role::InputGradient),
              prepare);
  }

  void frozen_backward_data(const KernelArgs& args) const {
    loops.map(args, operand(args, Role::OutputGradient), {}, operand(args, Role::InputGradient),
              [&](int64_t /*sample*/, const ColumnMap& map, bool follows) {
                if (follows) return;
                divide_by_deviations(args[Role::Weight], args[Role::RunningVariance], epsilon, channels, map.scale);
              });
  }

  /// Whether a sample has the statistics of the one before, as it does within a group.
  bool repeats(const KernelArgs& args, Role role, int64_t sample) const {
    const float* own = args[role] + sample * 2 * channels;
    return std::memcmp(own, own - 2 * channels, 2 * channels * sizeof(float)) == 0;
  }

  const float* means(const KernelArgs& args, int64_t sample) const {
    return args[Role::Statistics] + sample * 2 * channels;
  }
  const float* variances(const KernelArgs& args, int64_t sample) const { return means(args, sample) + channels; }

  ChannelLoops loops;
  int64_t channels;
  double pixels;
  float epsilon;
  Fusion fusion;
};

/// Runs batch norm's passes, with statistics that are kept in scratch memory and merged over each group's channels.
class GroupNormKernel final : public Kernel {
 public:
  GroupNormKernel(const GroupNorm& op, const KernelSpec& spec)
      : passes_(spec, op.epsilon),
        pass_(spec.pass),
        channels_(spec.input[0]),
        group_(channels_ / op.groups),
        statistics_values_(2 * channels_ * most_samples(spec)),
        ones_(op.affine ? 0 : channels_, 1),
        zeros_(ones_.size()) {}

  int64_t scratch_bytes() const override { return passes_.loops.scratch_bytes() + 8 * statistics_values_; }

  void run(const KernelArgs& given) override {
    KernelArgs args = given;
    args.bind(Role::Statistics, args.scratch + passes_.loops.scratch_bytes());
    args.bind(Role::GradientStatistics, args[Role::Statistics] + statistics_values_);
    if (!ones_.empty()) {
      args.bind(Role::Weight, ones_.data());
      args.bind(Role::Bias, zeros_.data());
    }

    passes_.loops.measure(args, operand(args, Role::Input), args[Role::Statistics]);
    for (int64_t sample = 0; sample < args.samples; ++sample) pool(args[Role::Statistics] + sample * 2 * channels_);
    if (pass_ == Pass::Forward || pass_ == Pass::Inference) return passes_.forward(args, false);
    passes_.backward_sums(args);
    if (pass_ == Pass::BackwardWeights) return passes_.backward_weights(args);
    passes_.loops.map(
        args, operand(args, Role::Input), operand(args, Role::OutputGradient), operand(args, Role::InputGradient),
        [&](int64_t sample, const ColumnMap& map, bool /*follows*/) { prepare_gradient(args, sample, map); });
  }

 private:
  void pool(float* statistics) const {
    const auto count = static_cast<double>(group_);
    for (float* means = statistics; means < statistics + channels_; means += group_) {
      const double mean = std::accumulate(means, means + group_, 0.0) / count;
      double variance = 0;
      for (int64_t i = 0; i < group_; ++i) variance += means[channels_ + i] + (means[i] - mean) * (means[i] - mean);
      std::fill_n(means, group_, static_cast<float>(mean));
      std::fill_n(means + channels_, group_, static_cast<float>(variance / count));
    }
  }

  void prepare_gradient(const KernelArgs& args, int64_t sample, const ColumnMap& map) const {
    const float* gradients = args[Role::GradientStatistics] + sample * 2 * channels_;
    const float* variances = passes_.variances(args, sample);
    std::copy_n(passes_.means(args, sample), channels_, map.centre);
    divide_by_deviations(args[Role::Weight], variances, passes_.epsilon, channels_, map.gain);
    for (int64_t first = 0; first < channels_; first += group_) {
      const auto weighted_mean = [&](const float* values) {
        return std::inner_product(values + first, values + first + group_, map.gain + first, 0.0) /
               static_cast<double>(group_);
      };
      std::fill_n(map.shift + first, group_, static_cast<float>(-weighted_mean(gradients)));
      std::fill_n(map.scale + first, group_, static_cast<float>(-weighted_mean(gradients + channels_)));
    }
    divide_by_deviations(map.scale, variances, passes_.epsilon, channels_, map.scale);
  }

  BatchNormPasses passes_;
  Pass pass_;
  int64_t channels_;
  int64_t group_;  // The channels in a group.
  int64_t statistics_values_;
  std::vector<float> ones_, zeros_;  // stand in for a missing weight and bias
};

}  // namespace

std::unique_ptr<Kernel> make_kernel(const BatchNorm& op, const KernelSpec& spec) {
  const BatchNormPasses passes(spec, op.epsilon);
  return passes.loops.kernel([passes, pass = spec.pass, frozen = op.frozen](const KernelArgs& args) {
    switch (pass) {
      case Pass::Sums: return passes.loops.measure(args, operand(args, Role::Input), args[Role::Statistics]);
      case Pass::BackwardSums: return passes.backward_sums(args);
      case Pass::BackwardWeights: return passes.backward_weights(args);
      case Pass::BackwardData: return frozen ? passes.frozen_backward_data(args) : passes.backward_data(args);
      default: return passes.forward(args, frozen || pass == Pass::Inference);
    }
  });
}

std::unique_ptr<Kernel> make_kernel(const GroupNorm& op, const KernelSpec& spec) {
  return std::make_unique<GroupNormKernel>(op, spec);
}

}  // namespace convoy::cpu
