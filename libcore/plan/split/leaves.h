#pragma once

#include <vector>

#include "plan/program.h"
#include "plan/split/norm_groups.h"

namespace convoy {

/// The runs of samples whose gradients are the terms of a SumTree. Leaves depend on the global batch, and not on the
/// number of ranks or threads. Each batch-norm group is cut evenly into the same number of leaves.
struct Leaves {
  Range batch;             ///< The sample positions of the global batch.
  int64_t size = 1;        ///< The most samples in a leaf. If this is 1, a larger group's first leaf has two.
  int64_t norm_group = 0;  ///< NormGroups::size; 0 if there is no batch norm, and the batch is then one group.

  NormGroups groups() const { return {batch, norm_group > 0 ? norm_group : batch.size() + 2}; }

  /// The leaves in each group. Unless `size` cuts a group into an even number, it is a power of two, which ranks and
  /// threads share out evenly.
  int64_t per_group() const;

  int64_t count() const { return groups().count() * per_group(); }

  /// The sample positions in a range of leaves. The range may run past the last leaf.
  Range positions(Range leaves) const;

  /// Sets `starts` to the first sample of each of these leaves, counted from the first's, and then the end of the last.
  void list_starts(Range leaves, std::vector<int64_t>& starts) const;

  /// The groups that these leaves touch.
  Range groups_of(Range leaves) const {
    return leaves.empty() ? Range() : Range{leaves.begin / per_group(), ceil_div(leaves.end, per_group())};
  }

  /// Every size that a leaf has.
  std::vector<int64_t> sizes() const;
};

/// The default leaf size: small enough to give many ranks work, but large enough that adding up the leaves' gradients
/// costs little. The program needs only its calls.
int64_t preferred_leaf(const Program& program, int64_t batch_size, int64_t least_leaves);

}  // namespace convoy
