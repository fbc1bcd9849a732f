#pragma once

#include <optional>
#include <vector>

#include "plan/split/leaves.h"
#include "plan/split/norm_groups.h"
#include "plan/split/work_split.h"

namespace convoy {

/// How a global batch is divided into gradient accumulation steps, and among the ranks. Every rank has the same split.
/// A `batch` argument is the range of the global batch's sample positions.
///
/// Ordinarily an accumulation step is a contiguous part of the batch, which the ranks divide evenly. A reproducible run
/// (see Leaves) divides in the other order: each rank takes one contiguous part, which makes few nodes of the SumTree,
/// and divides that part into accumulation steps.
struct BatchSplit {
  int ranks = 1;
  int64_t accum_steps = 1;
  int64_t norm_group = 0;  ///< NormGroups::size; 0 if the program needs no batch-norm sync.
  /// The batch-norm groups in an accumulation step: over all ranks, or with leaves on one rank. A step takes whole
  /// groups, because a group's samples must be in memory together.
  int64_t groups_at_once = 0;

  int64_t leaf = 0;            ///< Leaves::size; 0 unless the run is reproducible.
  int64_t leaves_at_once = 0;  ///< The most leaves that one rank has in an accumulation step.
  /// Whether ranks take single leaves rather than whole groups. If so, there is one accumulation step.
  bool shares_groups = false;

  Leaves leaves(Range batch) const { return {batch, leaf, norm_group}; }
  /// The indices of all the leaves that `rank` takes.
  Range leaves_of(Range batch, int rank) const;
  /// The indices of the leaves that `rank` takes in one accumulation step.
  Range leaves_in(Range batch, int64_t accum_step, int rank) const;

  /// The positions that all ranks together take in an accumulation step. With leaves, valid only if `shares_groups`:
  /// otherwise those positions are not contiguous.
  Range positions_of(Range batch, int64_t accum_step) const;
  /// The rank's "share": the positions that it takes in an accumulation step.
  Range share_of(Range batch, int64_t accum_step, int rank) const;

  /// Whether some batch-norm group of the accumulation step is divided among several ranks.
  bool spans_ranks(Range batch, int64_t accum_step) const;

  /// The distinct sizes that share_of() returns for `rank`, over batches of these sizes.
  std::vector<int64_t> share_sizes(const std::vector<int64_t>& batch_sizes, int rank) const;

  /// The most gradients, of leaves and of their partial sums, that `rank` holds at once.
  int64_t live_gradients(Range batch, int rank) const;
};

/// The settings from which a BatchSplit is chosen.
struct SplitRequest {
  int64_t batch_size = 1;
  int ranks = 1;
  int workers = 1;  ///< The workers of the rank that has the fewest.
  std::optional<int64_t> micro_batch;
  int64_t norm_group = kDefaultNormGroup;
};

/// Chooses the split for an ordinary run.
BatchSplit split_batch(const Program& program, const SplitRequest& request);

/// Chooses the split for a reproducible run, in which each worker has one thread.
BatchSplit split_into_leaves(const Program& program, const SplitRequest& request);

}  // namespace convoy
