#pragma once

#include <optional>
#include <vector>

#include "plan/work_split.h"

namespace convoy {

constexpr int64_t kDefaultNormGroup = 32;

/// The groups of a global batch over which batch norm takes its statistics. They depend on nothing but the batch and
/// their size. The last may be short, and a last sample that would be alone joins the group before it.
struct NormGroups {
  Range batch;
  int64_t size = kDefaultNormGroup;  ///< 2 or more

  int64_t count() const { return std::max<int64_t>(1, ceil_div(batch.size() - 1, size)); }

  /// The positions in a range of groups, which may run past the last.
  Range positions(Range groups) const;

  /// The groups that these positions touch.
  Range touched_by(Range positions) const;
};

/// How a global batch is cut into rounds, each of which all the ranks divide evenly. It is the same on every rank.
struct BatchSplit {
  int ranks = 1;
  int64_t rounds = 1;
  int64_t norm_group = 0;        ///< 0 if the plan has no statistics to pool
  int64_t groups_per_round = 0;  ///< a group's samples must be live together, so a round has whole groups

  Range round_of(Range batch, int64_t round) const;
  Range share_of(Range batch, int64_t round, int rank) const { return round_of(batch, round).part(rank, ranks); }

  /// Whether some group of a round is on several ranks.
  bool spans_ranks(Range batch, int64_t round) const;

  /// The sizes that a rank's share of a round can have, in batches of these sizes.
  std::vector<int64_t> share_sizes(const std::vector<int64_t>& batch_sizes, int rank) const;
};

struct SplitRequest {
  int64_t batch_size = 1;
  int ranks = 1;
  int workers = 1;  ///< of the rank that has the fewest
  std::optional<int64_t> micro_batch;
  int64_t norm_group = kDefaultNormGroup;
};

BatchSplit split_batch(const Plan& plan, const SplitRequest& request);

}  // namespace convoy
