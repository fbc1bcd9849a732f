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

  // At most one of these three says how much each input counts. Otherwise all count alike.
  std::vector<double> ratios;
  std::optional<double> ema;
  std::vector<Path> greedy;

  std::optional<Score> monitor;  ///< what `greedy` goes by
  std::vector<Path> recompute_bn;
  std::optional<DType> dtype;
  ComputeOptions compute;
  Path output;
  bool force = false;
  bool unrelated = false;  ///< the inputs may have begun from different weights
  bool any_scale = false;  ///< of the data of `greedy` and `recompute_bn`
};

/// The work of `merge-weights`: the weighted mean of each floating-point tensor, summed in double. Other tensors, and
/// the metadata, are the last input's.
Outcome merge_weights(const MergeOptions& options);

}  // namespace convoy
