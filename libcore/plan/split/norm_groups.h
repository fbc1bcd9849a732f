#pragma once

#include <algorithm>

#include "base/shape.h"

namespace convoy {

constexpr int64_t kDefaultNormGroup = 32;

/// The groups of samples over which batch norm takes its statistics. The groups depend only on the global batch and
/// `size`. The batch is divided evenly, larger groups first, into the fewest groups of at most `size` samples. As an
/// exception, a single leftover sample joins a group rather than adding one.
struct NormGroups {
  Range batch;                       ///< The sample positions of the global batch.
  int64_t size = kDefaultNormGroup;  ///< At least 2.

  int64_t count() const { return std::max<int64_t>(1, ceil_div(batch.size() - 1, size)); }

  /// The sample positions in a range of groups. The range may run past the last group.
  Range positions(Range groups) const;

  /// The groups that these positions touch.
  Range touched_by(Range positions) const;
};

}  // namespace convoy
