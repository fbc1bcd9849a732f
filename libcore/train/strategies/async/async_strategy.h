#pragma once

#include "train/strategies/strategy.h"

// --sync async: whichever rank is free takes the next step, and each rank is a parameter server for a part of the
// model.

namespace convoy {

/// How many earlier steps may be missing from the weights that an asynchronous step uses.
struct Staleness {
  int64_t most;
  int64_t ramp_steps;  ///< the bound starts at 0 and grows by 1 every this many steps; 0 for no ramp

  int64_t at(int64_t step) const { return ramp_steps == 0 ? most : std::min(most, step / ramp_steps); }
};

/// Collective, for two ranks or more. See StrategyDescriptor::open().
MakeStrategy open_parameter_server(const TrainSetup& setup, Staleness staleness, Communicator& ranks);

}  // namespace convoy
