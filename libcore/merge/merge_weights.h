#pragma once

#include <optional>
#include <vector>

#include "base/file.h"
#include "base/outcome.h"

namespace convoy {

struct MergeOptions {
  std::vector<Path> inputs;  ///< oldest first, or one run folder
  std::optional<int64_t> last;
  Path output;
  bool force = false;
};

/// The work of `merge-weights`: the mean of each floating-point tensor, summed in double. Other tensors, and the
/// metadata, are the last input's.
Outcome merge_weights(const MergeOptions& options);

}  // namespace convoy
