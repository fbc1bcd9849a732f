#pragma once

#include <functional>
#include <span>
#include <vector>

#include "device/device.h"
#include "plan/split/batch_split.h"

namespace convoy {

/// The part of batch norm that runs between its kernels: turns each sample's statistics into its norm group's, and
/// keeps the running statistics. It sums in double, and within a rank in sample order, so the split among workers
/// cannot change the result. With leaves it sums each leaf first, so the split among ranks cannot either.
class SyncBatchNorm {
 public:
  /// Collective. Replaces the values by their sums over the ranks.
  using SumOverRanks = std::function<void(std::span<double>)>;

  /// `program` must outlive this object. `sum` is called only in accumulation steps in which a group spans ranks.
  SyncBatchNorm(const Program& program, const BatchSplit& split, SumOverRanks sum);

  /// `positions` are this rank's samples in the accumulation step.
  void start_accum_step(Range batch, int64_t accum_step, Range positions);

  /// Collective. Replaces the statistics of each of this rank's samples by those of the sample's group.
  void sync(const BatchNormSync& norm_sync, std::span<float> statistics);

  /// For each norm, its means and then its unbiased variances, summed over the groups of the batch that start on this
  /// rank. Sum them over the ranks before update_running().
  std::span<double> measured() { return measured_; }

  /// With leaves, each group is measured separately, and the caller sums the groups into measured(). Returns the
  /// statistics of this accumulation step's group that starts at `position`, or an empty span if no group starts there.
  std::span<const double> measured_by_group_at(int64_t position) const;

  /// Moves the running statistics among `weights` to the mean over the batch's groups: by each layer's momentum, or,
  /// with `replace`, all the way.
  void update_running(const Device& device, float* weights, bool replace = false);

 private:
  void sum_groups(const BatchNormSync& norm_sync, const float* statistics);
  Range own_samples(Range members) const;
  void add_samples(const BatchNormSync& norm_sync, Range samples, const float* statistics, double* sums) const;
  void measure(size_t norm, int64_t group, const double* moments);

  const Program& program_;
  BatchSplit split_;
  SumOverRanks sum_;
  std::vector<size_t> measured_at_;  // by norm
  std::vector<double> measured_;
  std::vector<double> measured_by_group_;
  std::vector<double> leaf_sums_;
  std::vector<double> sums_;  // a row for each group of the accumulation step
  std::vector<float> row_;
  NormGroups groups_;
  Range positions_;
  Range own_groups_;
  Range live_groups_;  // the groups of all ranks if a group spans ranks, else own_groups_
  bool spans_ranks_ = false;
};

}  // namespace convoy
