#pragma once

#include <vector>

#include "base/outcome.h"
#include "comm/communicator.h"
#include "train/config/train_options.h"

namespace convoy {

/// Parses --forecast, into rising order. Throws a usage Error.
std::vector<int> parse_rank_counts(const std::string& text);

/// The work of `train --forecast`. Collective, and fails on all ranks together: each times the steps, and the slowest
/// counts.
Outcome forecast_training(const TrainOptions& options, Communicator& ranks);

}  // namespace convoy
