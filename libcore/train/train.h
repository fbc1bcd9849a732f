#pragma once

#include <string>

#include "base/outcome.h"
#include "comm/communicator.h"
#include "train/config/train_options.h"

namespace convoy {

struct TrainOutcome {
  Outcome results;
  bool is_stopped = false;  ///< on every rank: the run has a checkpoint, and more to do
};

/// The work of `train`. Collective; rank 0 gets the outcome. `options` have been completed, and `config` is the text
/// of a config file that repeats them.
TrainOutcome train_model(TrainOptions options, const std::string& config, Communicator& ranks);

}  // namespace convoy
