#pragma once

#include "bench/link.h"
#include "train/config/train_setup.h"

namespace convoy {

/// What was timed of a step, in seconds.
struct OwnSeconds {
  double compute = 0;
  double lag = 0;          ///< by which the slowest rank is longer
  double compression = 0;  ///< of one whole gradient
};

/// What the exchanges of `sync` add to a step, if each of the plan's ranks is a host on this link. With dealt steps it
/// is a step of one rank. `sync` is the plan's own, or else the plan's is allreduce.
double predict_sync_seconds(const TrainSetup& setup, const SyncSettings& sync, const Link& link, OwnSeconds own);

}  // namespace convoy
