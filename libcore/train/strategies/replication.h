#pragma once

#include "train/strategies/replica.h"

namespace convoy {

/// Collective. Chooses the plan's kind of replica, and opens the channels that it needs. `link` is null but between
/// accelerators' queues.
MakeReplica open_replication(const TrainingPlan& plan, DeviceLink* link, Communicator& ranks);

}  // namespace convoy
