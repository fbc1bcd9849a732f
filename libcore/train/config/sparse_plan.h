#pragma once

#include "runtime/stem_choice.h"
#include "train/config/train_options.h"

namespace convoy {

struct TrainingPlan;

/// As choose_stem(), but for rows one that updates them, where that changes no result or --sparse-updates asks for it.
/// Throws a usage Error if that cannot be had.
StemChoice choose_training_stem(const TrainOptions& options, const ModelInfo& model, const Dataset& data,
                                const SampleEncoder& encoder, const PlanOptions& plan_options, const Device& device);

/// Says which path sparse data takes, and what would make it faster.
void announce_sparse_path(const TrainingPlan& plan, const TrainOptions& options, const Device& device);

}  // namespace convoy
