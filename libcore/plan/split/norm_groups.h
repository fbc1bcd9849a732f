#pragma once

#include <algorithm>

#include "base/shape.h"

namespace convoy {

constexpr int64_t kDefaultNormGroup = 32;

/// The groups of a global batch over which batch norm takes its statistics. They depend on nothing but the batch and
/// `size`. A batch is cut evenly, larger groups first, into the fewest groups that hold `size` samples each. One sample
/// too many makes no further group.
struct NormGroups {
  Range batch;
  int64_t size = kDefaultNormGroup;  ///< 2 or more

  int64_t count() const { return std::max<int64_t>(1, ceil_div(batch.size() - 1, size)); }

  /// The positions in a range of groups, which may run past the last.
  Range positions(Range groups) const;

  /// The groups that these positions touch.
  Range touched_by(Range positions) const;
};

}  // namespace convoy
