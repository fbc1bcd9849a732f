#pragma once

#include "comm/communicator.h"
#include "train/run_folder.h"
#include "train/run_identity.h"

namespace convoy {

/// Where a job begins.
struct Start {
  CheckpointInfo info;  ///< `state` is on every rank, and the rest on rank 0
  OptimizerState optimizer;
  bool is_finished = false;  ///< there is nothing to do but repeat `info.results`
};

/// Collective, and fails on all ranks together. With --resume and a checkpoint in `folder`, which is null but on rank
/// 0, gives every rank its weights and state. Otherwise the start is that of a new run.
Start find_start(const RunIdentity& identity, const TrainingPlan& plan, const RunFolder* folder, Model& model,
                 Communicator& ranks);

}  // namespace convoy
