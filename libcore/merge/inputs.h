#pragma once

#include <vector>

#include "merge/merge_weights.h"

namespace convoy {

/// The files that the options name, or pick from a run folder. Oldest first.
std::vector<Path> choose_inputs(const MergeOptions& options);

/// How much each of `count` inputs counts, by --ratios or --ema. None is negative, and one at least is positive.
std::vector<double> choose_ratios(const MergeOptions& options, int64_t count);

}  // namespace convoy
