#pragma once

#include <vector>

#include "base/outcome.h"
#include "comm/communicator.h"
#include "train/config/train_options.h"

namespace convoy {

/// Parses --forecast into rank counts, in rising order. Throws a usage Error.
std::vector<int> parse_rank_counts(const std::string& text);

/// Runs `train --forecast`. Collective, and fails on all ranks together. Each rank times steps, and the forecast uses
/// the slowest rank's time.
Outcome forecast_training(const TrainOptions& options, Communicator& ranks);

}  // namespace convoy
