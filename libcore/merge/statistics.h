#pragma once

#include "data/dataset.h"
#include "merge/weighted_mean.h"
#include "runtime/compute_options.h"

// Recomputes the running statistics of the batch norms in merged weights.

namespace convoy {

/// Whether the inputs have batch norms, judging by the network if there is one, and otherwise by PyTorch's tensor
/// names.
bool has_running_statistics(const MatchedFiles& inputs);

/// Replaces the averaged statistics by statistics measured on `data` with the averaged weights.
void remeasure_statistics(WeightedMean& blend, const Dataset& data, bool any_scale, const ComputeOptions& options);

}  // namespace convoy
