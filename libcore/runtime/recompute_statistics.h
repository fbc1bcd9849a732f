#pragma once

#include "data/dataset.h"
#include "model/model.h"
#include "runtime/compute_options.h"

namespace convoy {

/// Replaces the running statistics of the model's batch norms by their means over groups of 32 of `data`, in one
/// shuffled pass without dropout, on this process alone. Labels are not needed. Throws Error if the data does not fit.
void recompute_statistics(Model& model, const Dataset& data, const ComputeOptions& options);

}  // namespace convoy
