#pragma once

#include <string>

#include "base/outcome.h"
#include "comm/communicator.h"
#include "train/config/train_options.h"

namespace convoy {

struct TrainOutcome {
  Outcome results;
  bool is_stopped = false;  ///< the run saved a checkpoint and has steps left; the same on every rank
};

/// Runs the `train` tool: reads any saved run, opens the data, makes a TrainSetup and runs a Trainer. Collective, which
/// means that every rank must call it. Only rank 0 gets the results. `options` must have been through
/// complete_options(), and `config` holds the same options as the text of a config file.
TrainOutcome train_model(TrainOptions options, const std::string& config, Communicator& ranks);

}  // namespace convoy
