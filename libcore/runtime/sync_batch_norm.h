#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/parallel/sum_tree.h"
#include "comm/allreduce/tree_allreduce.h"
#include "plan/split/batch_split.h"
#include "runtime/execution_context.h"

namespace convoy {

/// The part of batch norm that runs between its kernels: turns each sample's statistics into its norm group's, and
/// keeps the running statistics. It sums a leaf's samples in order and a group's leaves as a SumTree, in double, so the
/// split among ranks and workers cannot change the result.
class SyncBatchNorm {
 public:
  /// Collective over the ranks of one group, as sum_by_doubling().
  using SumOverRanks = std::function<void(Range ranks, const TreeHolders&, int64_t width, std::vector<double>&)>;

  /// `context` and `program` must outlive this object. `sum` is called only for groups that span ranks.
  SyncBatchNorm(ExecutionContext& context, const Program& program, const BatchSplit& split, int rank, SumOverRanks sum);

  void start_accum_step(Range batch, int64_t accum_step);

  /// Replaces the statistics of each of this rank's samples by those of the sample's group.
  void sync(const BatchNormSync& norm_sync, std::span<float> statistics);

  /// Adds the accumulation step's groups to measured().
  void finish_accum_step();

  /// The nodes of a SumTree over the batch's groups, for the groups that start on this rank. A node has each norm's
  /// means and then its unbiased variances, measured_values() in all. It must hold the total for update_running().
  std::vector<float>& measured() { return measured_; }
  int64_t measured_values() const { return measured_at_.back(); }

  /// Moves the running statistics to the mean over the batch's groups: by each layer's momentum, or, with `replace`,
  /// all the way.
  void update_running(bool replace = false);

 private:
  /// This rank's part of one group.
  struct Group {
    int64_t index = 0;
    int64_t samples = 0;          // on all ranks
    Range leaves;                 // counted within the group
    Range ranks;                  // that have some of its leaves
    std::vector<int64_t> starts;  // each leaf's first sample within the share, and the end of the last
    std::vector<double> nodes;    // if it spans ranks
    std::vector<float> measured;  // if it starts on this rank
  };

  void for_each_block(const BatchNormSync& norm_sync, FunctionRef<void(Group&, Range)> visit);
  void sum_block(const BatchNormSync& norm_sync, Group& group, Range channels, float* statistics) const;
  void spread(const BatchNormSync& norm_sync, Group& group, Range channels, std::array<const double*, 2> sums,
              float* statistics) const;

  ExecutionContext& context_;
  const Program& program_;
  BatchSplit split_;
  int rank_;
  SumOverRanks sum_;
  std::vector<int64_t> measured_at_{0};  // by norm
  std::vector<float> measured_;
  SumTree<size_t> measured_tree_;  // holds offsets into measured_
  Leaves leaves_;
  int64_t per_group_ = 1;
  int64_t accum_step_ = 0;
  std::vector<Group> groups_;
};

}  // namespace convoy
