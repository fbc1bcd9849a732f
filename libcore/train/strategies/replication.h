#pragma once

#include "train/strategies/strategy.h"

namespace convoy {

/// Collective. Chooses the plan's kind of replica, and opens the channels that it needs. `device_comm` is null but
/// between accelerators' queues.
MakeStrategy open_strategy(const TrainSetup& setup, DeviceCommunicator* device_comm, Communicator& ranks);

}  // namespace convoy
