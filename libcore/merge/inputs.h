#pragma once

#include <vector>

#include "merge/merge_weights.h"

namespace convoy {

/// The files that the options name, or pick from a run folder. Oldest first.
std::vector<Path> choose_inputs(const MergeOptions& options);

/// The weight of each of `count` inputs, from --ratios or --ema. None is negative, and at least one is positive.
std::vector<double> choose_ratios(const MergeOptions& options, int64_t count);

}  // namespace convoy
