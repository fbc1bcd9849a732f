#include "runtime/sync_batch_norm.h"

#include <algorithm>

namespace convoy {

SyncBatchNorm::SyncBatchNorm(const Program& program, const BatchSplit& split, SumOverRanks sum)
    : program_(program), split_(split), sum_(std::move(sum)), row_(program.widest_statistics()) {
  for (const NormLayer& norm : program.norms) {
    measured_at_.push_back(measured_.size());
    measured_.resize(measured_.size() + 2 * norm.channels);
  }
}

void SyncBatchNorm::start_accum_step(Range batch, int64_t accum_step, Range positions) {
  if (program_.norms.empty()) return;
  if (accum_step == 0) std::ranges::fill(measured_, 0);
  groups_ = {batch, split_.norm_group};
  positions_ = positions;
  own_groups_ = groups_.touched_by(positions);
  spans_ranks_ = split_.spans_ranks(batch, accum_step);
  live_groups_ = spans_ranks_ ? groups_.touched_by(split_.positions_of(batch, accum_step)) : own_groups_;
  if (split_.leaf > 0) measured_by_group_.assign(own_groups_.size() * measured_.size(), 0);
}

void SyncBatchNorm::sync(const BatchNormSync& norm_sync, std::span<float> statistics) {
  const int64_t channels = program_.norms[norm_sync.norm].channels;
  const int64_t width = 2 * channels;
  sum_groups(norm_sync, statistics.data());
  for (int64_t group = own_groups_.begin; group < own_groups_.end; ++group) {
    const Range members = groups_.positions({group, group + 1});
    double* means = &sums_[(group - live_groups_.begin) * width];
    const double share = 1 / static_cast<double>(members.size());
    for (int64_t i = 0; i < width; ++i) means[i] *= share;
    if (!norm_sync.is_gradient) {
      for (int64_t i = 0; i < channels; ++i)
        means[channels + i] = std::max(means[channels + i] - means[i] * means[i], 0.0);
      if (members.begin >= positions_.begin) measure(norm_sync.norm, group, means);
    }
    std::copy_n(means, width, row_.begin());
    const Range samples = own_samples(members);
    for (int64_t sample = samples.begin; sample < samples.end; ++sample)
      std::copy_n(row_.begin(), width, &statistics[sample * width]);
  }
}

void SyncBatchNorm::sum_groups(const BatchNormSync& norm_sync, const float* statistics) {
  const int64_t width = 2 * program_.norms[norm_sync.norm].channels;
  const auto sum_each = [&](const auto& pieces, Range all, std::vector<double>& sums) {
    sums.assign(all.size() * width, 0);
    const Range own = pieces.touched_by(positions_);
    for (int64_t i = own.begin; i < own.end; ++i)
      add_samples(norm_sync, own_samples(pieces.positions({i, i + 1})), statistics, &sums[(i - all.begin) * width]);
    if (spans_ranks_) sum_(sums);
  };
  if (split_.leaf == 0) return sum_each(groups_, live_groups_, sums_);

  // A leaf lies on one rank, so the other ranks add only zeros to its sums.
  const Leaves leaves = split_.leaves(groups_.batch);
  const Range all = leaves.touched_by(groups_.positions(live_groups_));
  sum_each(leaves, all, leaf_sums_);
  sums_.assign(live_groups_.size() * width, 0);
  for (int64_t leaf = all.begin; leaf < all.end; ++leaf) {
    double* sums = &sums_[(leaf / leaves.per_group() - live_groups_.begin) * width];
    for (int64_t i = 0; i < width; ++i) sums[i] += leaf_sums_[(leaf - all.begin) * width + i];
  }
}

Range SyncBatchNorm::own_samples(Range members) const {
  return {std::max(members.begin, positions_.begin) - positions_.begin,
          std::min(members.end, positions_.end) - positions_.begin};
}

void SyncBatchNorm::add_samples(const BatchNormSync& norm_sync, Range samples, const float* statistics,
                                double* sums) const {
  const int64_t channels = program_.norms[norm_sync.norm].channels;
  for (int64_t sample = samples.begin; sample < samples.end; ++sample) {
    const float* values = statistics + sample * 2 * channels;
    for (int64_t i = 0; i < 2 * channels; ++i) sums[i] += values[i];
    // Variances are about different means, so it is the mean squares that add up.
    for (int64_t i = 0; i < channels && !norm_sync.is_gradient; ++i)
      sums[channels + i] += double{values[i]} * values[i];
  }
}

void SyncBatchNorm::measure(size_t norm, int64_t group, const double* moments) {
  const int64_t channels = program_.norms[norm].channels;
  const auto count = static_cast<double>(groups_.positions({group, group + 1}).size() * program_.norms[norm].pixels);
  const double unbiased = count / std::max(count - 1, 1.0);
  double* row =
      split_.leaf == 0 ? measured_.data() : &measured_by_group_[(group - own_groups_.begin) * measured_.size()];
  double* measured = row + measured_at_[norm];
  for (int64_t i = 0; i < channels; ++i) {
    measured[i] += moments[i];
    measured[channels + i] += unbiased * moments[channels + i];
  }
}

std::span<const double> SyncBatchNorm::measured_by_group_at(int64_t position) const {
  if (program_.norms.empty()) return {};
  const Range group = groups_.touched_by({position, position + 1});
  if (groups_.positions(group).begin != position) return {};
  return std::span(measured_by_group_).subspan((group.begin - own_groups_.begin) * measured_.size(), measured_.size());
}

void SyncBatchNorm::update_running(const Device& device, float* weights, bool replace) {
  for (size_t index = 0; index < program_.norms.size(); ++index) {
    const NormLayer& norm = program_.norms[index];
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
