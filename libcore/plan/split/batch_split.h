#pragma once

#include <optional>
#include <vector>

#include "plan/split/leaves.h"
#include "plan/split/work_split.h"

namespace convoy {

/// How the leaves of a global batch are divided among the ranks, and into gradient accumulation steps. Every rank has
/// the same split. A `batch` argument is the range of the global batch's sample positions.
///
/// The "units" of a split are the batch-norm groups, since a group's samples must be in memory together, or else the
/// leaves. Ordinarily each rank takes one run of units, which makes few nodes of the SumTree, and cuts it into
/// accumulation steps. If the ranks `share_steps`, each accumulation step is one run of units, whose leaves the ranks
/// divide evenly. A group may then span ranks.
struct BatchSplit {
  int ranks = 1;
  int64_t leaf = 1;        ///< Leaves::size
  int64_t norm_group = 0;  ///< Leaves::norm_group
  bool share_steps = false;
  int64_t units_at_once = 1;  ///< in an accumulation step: of one rank, or of all if they `share_steps`
  int64_t accum_steps = 1;

  Leaves leaves(Range batch) const { return {batch, leaf, norm_group}; }

  /// The leaves that some consecutive ranks take in one accumulation step. Several ranks must `share_steps`.
  Range leaves_in(Range batch, int64_t accum_step, Range some_ranks) const;
  Range leaves_in(Range batch, int64_t accum_step, int rank) const {
    return leaves_in(batch, accum_step, {rank, rank + 1});
  }

  /// The rank's "share": the positions that it takes in an accumulation step.
  Range share_of(Range batch, int64_t accum_step, int rank) const {
    return leaves(batch).positions(leaves_in(batch, accum_step, rank));
  }

  /// The runs of leaves that some consecutive ranks take over all accumulation steps, in order.
  std::vector<Range> runs_of(Range batch, Range some_ranks) const;

  /// The largest nodes of the SumTree over the leaves that some consecutive ranks can sum by themselves.
  std::vector<Range> leaf_nodes(Range batch, Range some_ranks) const;

  /// Likewise for a SumTree over the batch-norm groups. A group belongs to the rank that has its first leaf.
  std::vector<Range> group_nodes(Range batch, Range some_ranks) const;

  /// The ranks that have leaves of a batch-norm group of this accumulation step. `rank` is one of them.
  Range ranks_of_group(Range batch, int64_t accum_step, int64_t group, int rank) const;

  /// Whether some batch-norm group of the accumulation step is divided among several ranks.
  bool spans_ranks(Range batch, int64_t accum_step) const;

  /// The distinct sizes, in ascending order, that share_of() returns for `rank` over batches of these sizes.
  std::vector<int64_t> share_sizes(const std::vector<int64_t>& batch_sizes, int rank) const;
};

/// The settings from which a BatchSplit is chosen.
struct SplitRequest {
  std::vector<int64_t> batch_sizes;  ///< the largest first
  int64_t leaf = 1;
  int ranks = 1;
  int64_t samples_at_once = 1;  ///< what a rank should hold, unless a unit is larger
  int64_t norm_group = kDefaultNormGroup;
  bool is_ordered = true;  ///< false if the gradient is not summed as a tree, so that its nodes do not matter
  bool is_limit = false;   ///< the user chose `samples_at_once`, so even shares are no reason to hold many more
};

BatchSplit split_batch(const Program& program, const SplitRequest& request);

/// How a device holds a share.
enum class Lanes : uint8_t {
  Shared,      ///< in one lane, on any part of which the kernels run
  WholeShare,  ///< in one lane, which is a single leaf to the kernels
  ByLeaf,
};

/// Returns `workers` with the lanes and the leaf sizes that `rank` needs. `micro_batch` limits a chain's pieces.
WorkSplit hold_shares(WorkSplit workers, const BatchSplit& split, const std::vector<int64_t>& batch_sizes, int rank,
                      Lanes lanes, std::optional<int64_t> micro_batch);

}  // namespace convoy
