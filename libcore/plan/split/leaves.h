#pragma once

#include <vector>

#include "plan/program.h"

namespace convoy {

/// The micro-batches of a reproducible run, called leaves because their gradients are the terms of a SumTree. Leaves
/// depend on the global batch, and not on the number of ranks or threads. No leaf straddles two batch-norm groups.
struct Leaves {
  Range batch;             ///< The sample positions of the global batch.
  int64_t size = 1;        ///< The most samples in a leaf. The last leaf of a group may have one more.
  int64_t norm_group = 0;  ///< NormGroups::size; 0 if there are no batch-norm groups.

  /// The number of leaves in each batch-norm group of this batch. The last group may have fewer.
  int64_t per_group() const;

  /// The largest per_group() of any batch.
  int64_t most_per_group() const { return norm_group == 0 ? 1 : ceil_div(norm_group, size); }

  int64_t count() const;

  /// The sample positions in a range of leaves. The range may run past the last leaf.
  Range positions(Range leaves) const;

  /// The leaves that these positions touch.
  Range touched_by(Range positions) const;

  /// Every size that a leaf has.
  std::vector<int64_t> sizes() const;
};

/// The default leaf size: small enough to give many workers work, but large enough that adding up the leaves' gradients
/// costs little.
int64_t preferred_leaf(const Program& program, int64_t batch_size);

}  // namespace convoy
