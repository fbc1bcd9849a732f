#pragma once

#include <optional>
#include <vector>

#include "plan/split/leaves.h"
#include "plan/split/norm_groups.h"
#include "plan/split/work_split.h"

namespace convoy {

/// How a global batch is cut into rounds, and those into the ranks' shares. It is the same on every rank.
///
/// Ordinarily a round is a stretch of the batch, which the ranks divide evenly. With leaves it is the other way about:
/// a rank takes one stretch, which is few nodes of the tree, and cuts that into rounds.
struct BatchSplit {
  int ranks = 1;
  int64_t accum_steps = 1;
  int64_t norm_group = 0;      ///< 0 if the plan has no statistics to pool
  int64_t groups_at_once = 0;  ///< whole, since a group's samples must be live together; with leaves, of one rank

  int64_t leaf = 0;            ///< the size of leaves; 0 unless the run is reproducible
  int64_t leaves_at_once = 0;  ///< the most that one rank has
  bool shares_groups = false;  ///< ranks take leaves singly, not by groups; there is then one round

  Leaves leaves(Range batch) const { return {batch, leaf, norm_group}; }
  Range leaves_of(Range batch, int rank) const;
  Range leaves_in(Range batch, int64_t accum_step, int rank) const;

  /// With leaves, a round is one stretch only where groups are shared.
  Range positions_of(Range batch, int64_t accum_step) const;
  Range share_of(Range batch, int64_t accum_step, int rank) const;

  /// Whether some group of a round is on several ranks.
  bool spans_ranks(Range batch, int64_t accum_step) const;

  /// The sizes that a rank's share of a round can have, in batches of these sizes.
  std::vector<int64_t> share_sizes(const std::vector<int64_t>& batch_sizes, int rank) const;

  /// The most gradients of leaves, and of their sums, that a rank holds at once.
  int64_t live_gradients(Range batch, int rank) const;
};

struct SplitRequest {
  int64_t batch_size = 1;
  int ranks = 1;
  int workers = 1;  ///< of the rank that has the fewest
  std::optional<int64_t> micro_batch;
  int64_t norm_group = kDefaultNormGroup;
};

BatchSplit split_batch(const Program& program, const SplitRequest& request);

/// The same for a reproducible run, in which a worker is one thread.
BatchSplit split_into_leaves(const Program& program, const SplitRequest& request);

}  // namespace convoy
