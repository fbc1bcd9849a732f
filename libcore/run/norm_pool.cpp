#include "run/norm_pool.h"

#include <algorithm>

namespace convoy {

NormPool::NormPool(const Plan& plan, const BatchSplit& split, SumOverRanks sum)
    : plan_(plan), split_(split), sum_(std::move(sum)), row_(plan.widest_statistics()) {
  for (const NormLayer& norm : plan.norms) {
    measured_at_.push_back(measured_.size());
    measured_.resize(measured_.size() + 2 * norm.channels);
  }
}

void NormPool::start_round(Range batch, int64_t round) {
  if (plan_.norms.empty()) return;
  if (round == 0) std::ranges::fill(measured_, 0);
  groups_ = {batch, split_.norm_group};
  round_groups_ = groups_.touched_by(split_.round_of(batch, round));
  spans_ranks_ = split_.spans_ranks(batch, round);
}

void NormPool::pool(const Pooling& pooling, Range positions, std::span<float> statistics) {
  const int64_t channels = plan_.norms[pooling.norm].channels;
  const int64_t width = 2 * channels;
  const Range own_groups = groups_.touched_by(positions);
  const auto sums_of = [&](int64_t group) { return &sums_[(group - round_groups_.begin) * width]; };
  const auto own_samples = [&](int64_t group) {
    const Range members = groups_.positions({group, group + 1});
    return Range{std::max(members.begin, positions.begin) - positions.begin,
                 std::min(members.end, positions.end) - positions.begin};
  };
  sums_.assign(round_groups_.size() * width, 0);
  for (int64_t group = own_groups.begin; group < own_groups.end; ++group)
    add_samples(pooling, own_samples(group), statistics.data(), sums_of(group));
  if (spans_ranks_) sum_(sums_);

  for (int64_t group = own_groups.begin; group < own_groups.end; ++group) {
    const Range members = groups_.positions({group, group + 1});
    double* means = sums_of(group);
    const double share = 1 / static_cast<double>(members.size());
    for (int64_t i = 0; i < width; ++i) means[i] *= share;
    if (!pooling.is_gradient) {
      for (int64_t i = 0; i < channels; ++i)
        means[channels + i] = std::max(means[channels + i] - means[i] * means[i], 0.0);
      if (members.begin >= positions.begin) measure(pooling.norm, members.size(), means);
    }
    std::copy_n(means, width, row_.begin());
    const Range samples = own_samples(group);
    for (int64_t sample = samples.begin; sample < samples.end; ++sample)
      std::copy_n(row_.begin(), width, &statistics[sample * width]);
  }
}

void NormPool::add_samples(const Pooling& pooling, Range samples, const float* statistics, double* sums) const {
  const int64_t channels = plan_.norms[pooling.norm].channels;
  for (int64_t sample = samples.begin; sample < samples.end; ++sample) {
    const float* values = statistics + sample * 2 * channels;
    for (int64_t i = 0; i < 2 * channels; ++i) sums[i] += values[i];
    // Variances are about different means, so it is the mean squares that add up.
    for (int64_t i = 0; i < channels && !pooling.is_gradient; ++i) sums[channels + i] += double{values[i]} * values[i];
  }
}

void NormPool::measure(size_t norm, int64_t samples, const double* moments) {
  const int64_t channels = plan_.norms[norm].channels;
  const auto count = static_cast<double>(samples * plan_.norms[norm].pixels);
  const double unbiased = count / std::max(count - 1, 1.0);
  double* measured = &measured_[measured_at_[norm]];
  for (int64_t i = 0; i < channels; ++i) {
    measured[i] += moments[i];
    measured[channels + i] += unbiased * moments[channels + i];
  }
}

void NormPool::update_running(const Device& device, float* weights, bool replace) {
  for (size_t index = 0; index < plan_.norms.size(); ++index) {
    const NormLayer& norm = plan_.norms[index];
    if (groups_.batch.size() * norm.pixels == 1) continue;  // one value says nothing of a variance
    const double momentum = replace ? 1 : norm.momentum;
    const double weight = momentum / static_cast<double>(groups_.count());
    const std::span<float> running = std::span(row_).first(norm.channels);
    const double* measured = &measured_[measured_at_[index]];
    for (const int64_t first : {norm.running_mean, norm.running_variance}) {
      device.download(weights + first, running);
      for (float& value : running) value = static_cast<float>((1 - momentum) * value + weight * *measured++);
      device.upload(running, weights + first);
    }
  }
}

}  // namespace convoy
