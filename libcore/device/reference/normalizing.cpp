#include <algorithm>
#include <cmath>

#include "device/reference/kernels.h"

namespace convoy::reference {
namespace {

/// The offsets of the values that are normalised together.
using Members = std::vector<int64_t>;

/// Sorts the values of a batch into `per_sample` sets for each sample, by `set_of(pixel, channel)`.
template <typename SetOf>
std::vector<Members> sets_of(const Shape& input, int64_t samples, int64_t per_sample, SetOf set_of) {
  const int64_t size = element_count(input);
  std::vector<Members> sets(samples * per_sample);
  for (int64_t i = 0; i < samples * size; ++i)
    sets[i / size * per_sample + set_of(i % size / input[0], i % input[0])].push_back(i);
  return sets;
}

std::vector<Members> pixel_sets(const Shape& input, int64_t samples) {
  return sets_of(input, samples, pixel_count(input), [](int64_t pixel, int64_t /*channel*/) { return pixel; });
}

std::vector<Members> channel_sets(const Shape& input, int64_t samples, int64_t groups) {
  return sets_of(input, samples, groups,
                 [&](int64_t /*pixel*/, int64_t channel) { return channel / (input[0] / groups); });
}

template <typename Term>
double mean_over(const Members& members, Term term) {
  double sum = 0;
  for (const int64_t i : members) sum += term(i);
  return sum / static_cast<double>(members.size());
}

std::pair<double, double> mean_and_variance(const Members& members, const float* x, bool is_centred = true) {
  const double mean = !is_centred ? 0 : mean_over(members, [&](int64_t i) { return x[i]; });
  return {mean, mean_over(members, [&](int64_t i) { return (x[i] - mean) * (x[i] - mean); })};
}

void normalize_sets(const SampleNorm& op, const std::vector<Members>& sets, const KernelSpec& spec,
                    const KernelArgs& args) {
  const int64_t channels = spec.input[0];
  const float* x = args[Role::Input];
  const float* dy = args[Role::OutputGradient];
  const auto weight = [&](int64_t i) { return op.affine ? double{args[Role::Weight][i % channels]} : 1; };
  std::vector<double> weight_sums(channels);
  std::vector<double> bias_sums(channels);
  for (const Members& members : sets) {
    const std::pair<double, double> moments = mean_and_variance(members, x, op.is_centred);
    const double deviation = std::sqrt(moments.second + op.epsilon);
    const auto normal = [&](int64_t i) { return (x[i] - moments.first) / deviation; };
    if (spec.pass == Pass::BackwardWeights) {
      for (const int64_t i : members) {
        weight_sums[i % channels] += dy[i] * normal(i);
        bias_sums[i % channels] += dy[i];
      }
    } else if (spec.pass == Pass::BackwardData) {
      const double plain = !op.is_centred ? 0 : mean_over(members, [&](int64_t i) { return dy[i] * weight(i); });
      const double along = mean_over(members, [&](int64_t i) { return dy[i] * weight(i) * normal(i); });
      for (const int64_t i : members)
        args[Role::InputGradient][i] = static_cast<float>((dy[i] * weight(i) - plain - normal(i) * along) / deviation);
    } else {
      for (const int64_t i : members) {
        const double bias = op.has_bias() ? args[Role::Bias][i % channels] : 0;
        args[Role::Output][i] = static_cast<float>(normal(i) * weight(i) + bias);
      }
    }
  }
  if (spec.pass != Pass::BackwardWeights) return;
  store_sums(weight_sums, args[Role::WeightGradient], args.accumulate);
  if (op.has_bias()) store_sums(bias_sums, args[Role::BiasGradient], args.accumulate);
}

/// One channel of one sample. Its first statistic is at `slot`, and its second one `channels` later.
void batch_norm_channel(const BatchNorm& op, Pass pass, const Members& members, int64_t slot, int64_t channels,
                        const KernelArgs& args) {
  const int64_t channel = slot % channels;
  const float* x = args[Role::Input];
  const float* dy = args[Role::OutputGradient];
  float* statistics = args[Role::Statistics];
  float* gradients = args[Role::GradientStatistics];
  if (pass == Pass::Sums) {
    const auto [mean, variance] = mean_and_variance(members, x);
    statistics[slot] = static_cast<float>(mean);
    statistics[slot + channels] = static_cast<float>(variance);
    return;
  }
  const bool running = op.frozen || pass == Pass::Inference;
  const double deviation =
      std::sqrt((running ? args[Role::RunningVariance][channel] : statistics[slot + channels]) + op.epsilon);
  const auto normal = [&](int64_t i) {
    return (double{x[i]} - (running ? args[Role::RunningMean][channel] : statistics[slot])) / deviation;
  };
  if (pass == Pass::BackwardSums) {
    gradients[slot] = static_cast<float>(mean_over(members, [&](int64_t i) { return dy[i]; }));
    gradients[slot + channels] = static_cast<float>(mean_over(members, [&](int64_t i) { return dy[i] * normal(i); }));
    return;
  }
  const double weight = args[Role::Weight][channel];
  for (const int64_t i : members) {
    if (pass == Pass::BackwardData) {
      const double through_statistics = running ? 0 : gradients[slot] + normal(i) * gradients[slot + channels];
      args[Role::InputGradient][i] = static_cast<float>((dy[i] - through_statistics) * weight / deviation);
    } else {
      args[Role::Output][i] = static_cast<float>(normal(i) * weight + args[Role::Bias][channel]);
    }
  }
}

}  // namespace

void run(const BatchNorm& op, const KernelSpec& spec, const KernelArgs& args) {
  const int64_t channels = spec.input[0];
  if (spec.pass == Pass::BackwardWeights) {
    std::vector<double> bias_sums(channels);
    std::vector<double> weight_sums(channels);
    const auto pixels = static_cast<double>(pixel_count(spec.input));
    for (int64_t i = 0; i < args.samples * 2 * channels; ++i)
      (i / channels % 2 == 0 ? bias_sums : weight_sums)[i % channels] += pixels * args[Role::GradientStatistics][i];
    store_sums(weight_sums, args[Role::WeightGradient], args.accumulate);
    store_sums(bias_sums, args[Role::BiasGradient], args.accumulate);
    return;
  }
  const std::vector<Members> sets = channel_sets(spec.input, args.samples, channels);
  for (int64_t set = 0; set < std::ssize(sets); ++set)
    batch_norm_channel(op, spec.pass, sets[set], set / channels * 2 * channels + set % channels, channels, args);
}

void run(const LayerNorm& op, const KernelSpec& spec, const KernelArgs& args) {
  normalize_sets(op, pixel_sets(spec.input, args.samples), spec, args);
}

void run(const GroupNorm& op, const KernelSpec& spec, const KernelArgs& args) {
  normalize_sets(op, channel_sets(spec.input, args.samples, op.groups), spec, args);
}

void run(const Softmax& /*op*/, const KernelSpec& spec, const KernelArgs& args) {
  const float* x = args[Role::Input];
  float* y = args[Role::Output];
  const float* dy = args[Role::OutputGradient];
  for (const Members& members : pixel_sets(spec.input, args.samples)) {
    double sum = 0;
    if (spec.pass == Pass::BackwardData) {
      for (const int64_t i : members) sum += double{dy[i]} * y[i];
      for (const int64_t i : members) args[Role::InputGradient][i] = static_cast<float>(y[i] * (dy[i] - sum));
    } else {
      const double largest = x[std::ranges::max(members, {}, [&](int64_t i) { return x[i]; })];
      for (const int64_t i : members) sum += std::exp(x[i] - largest);
      for (const int64_t i : members) y[i] = static_cast<float>(std::exp(x[i] - largest) / sum);
    }
  }
}

}  // namespace convoy::reference
