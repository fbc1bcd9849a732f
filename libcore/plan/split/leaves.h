#pragma once

#include <vector>

#include "plan/program.h"

namespace convoy {

/// The micro-batches of a reproducible run, which depend on the global batch and on nothing about the job. Their
/// gradients are the terms of a SumTree. None straddles two of batch norm's groups.
struct Leaves {
  Range batch;
  int64_t size = 1;        ///< the largest, except that the last leaf of a group may have one sample more
  int64_t norm_group = 0;  ///< 0 if there are no groups

  /// The leaves of each group of this batch. The last group may have fewer.
  int64_t per_group() const;

  /// The largest per_group() of any batch.
  int64_t most_per_group() const { return norm_group == 0 ? 1 : ceil_div(norm_group, size); }

  int64_t count() const;

  /// The positions in a range of leaves, which may run past the last.
  Range positions(Range leaves) const;

  /// The leaves that these positions touch.
  Range touched_by(Range positions) const;

  /// Every size that a leaf has.
  std::vector<int64_t> sizes() const;
};

/// Small, so that there is work for many workers, but not so small that adding up gradients costs much.
int64_t preferred_leaf(const Program& program, int64_t batch_size);

}  // namespace convoy
