#pragma once

#include "data/dataset.h"
#include "model/model.h"
#include "runtime/compute_options.h"

namespace convoy {

/// Recomputes the running statistics of the model's batch norms, as means over groups of 32 samples of `data`. It makes
/// one shuffled pass without dropout, in this process alone, and needs no labels. Throws Error if the data does not
/// fit.
void recompute_statistics(Model& model, const Dataset& data, const ComputeOptions& options);

}  // namespace convoy
