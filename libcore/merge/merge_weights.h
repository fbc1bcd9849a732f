#pragma once

#include <optional>
#include <vector>

#include "base/dtype.h"
#include "base/io/file.h"
#include "base/outcome.h"
#include "eval/metrics.h"
#include "runtime/compute_options.h"

namespace convoy {

struct MergeOptions {
  std::vector<Path> inputs;  ///< oldest first, or one run folder
  std::optional<int64_t> last;
  std::optional<int64_t> best;

  // At most one of `ratios`, `ema` and `greedy` sets the inputs' weights. With none, all inputs weigh the same.
  std::vector<double> ratios;
  std::optional<double> ema;
  std::vector<Path> greedy;

  std::optional<Score> monitor;  ///< the score that `greedy` compares
  std::vector<Path> recompute_bn;
  std::optional<DType> dtype;
  ComputeOptions compute;
  Path output;
  bool force = false;
  bool unrelated = false;  ///< the inputs may have begun from different weights
  bool any_scale = false;  ///< accept `greedy` and `recompute_bn` data on another scale than the model's
};

/// Runs the tool `merge-weights`, which takes the weighted mean of each floating-point tensor, summed in double. Other
/// tensors and the metadata come from the last input.
Outcome merge_weights(const MergeOptions& options);

}  // namespace convoy
