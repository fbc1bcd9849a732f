#pragma once

#include "runtime/sparse_prefix_choice.h"
#include "train/config/train_options.h"

namespace convoy {

struct TrainSetup;

/// As choose_sparse_prefix(), but prefers a prefix that uses RowUpdate if that changes no result or --sparse-updates is
/// given. Throws a usage Error if --sparse-updates cannot be honoured.
PrefixChoice choose_training_prefix(const TrainOptions& options, const ModelInfo& model, const Dataset& data,
                                    const SampleEncoder& encoder, const PlanOptions& plan_options,
                                    const Device& device);

/// Says which path sparse data takes, and what would make it faster.
void announce_sparse_path(const TrainSetup& setup, const TrainOptions& options, const Device& device);

}  // namespace convoy
