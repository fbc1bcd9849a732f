#pragma once

#include "data/dataset.h"
#include "merge/blend.h"
#include "runtime/compute_options.h"

// The running statistics of a mean's batch norms.

namespace convoy {

/// Goes by the network if there is one, and otherwise by PyTorch's names.
bool has_running_statistics(const MatchedFiles& inputs);

/// Replaces the averaged statistics by those that the averaged weights have on `data`.
void remeasure_statistics(Blend& blend, const Dataset& data, bool any_scale, const ComputeOptions& options);

}  // namespace convoy
