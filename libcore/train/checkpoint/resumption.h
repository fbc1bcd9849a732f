#pragma once

#include "comm/communicator.h"
#include "train/checkpoint/kept_best.h"
#include "train/checkpoint/run_folder.h"
#include "train/config/job_resources.h"
#include "train/config/run_identity.h"

namespace convoy {

/// The state from which a job begins: that of a checkpoint, or of a new run.
struct Start {
  CheckpointInfo info;  ///< `state` is on every rank, and the rest on rank 0
  OptimizerState optimizer;
  std::vector<OptionChange> changes;  ///< on rank 0
  KeptBest best;                      ///< on rank 0
  bool keeps_final_model = false;     ///< on rank 0: the folder has a final model that the job will not change
  bool is_finished = false;           ///< there is nothing to do but repeat `info.results`
};

/// Collective, and fails on all ranks together. If rank 0 has a `saved` run, gives every rank its weights and state,
/// adjusted for the options that this job changes. Otherwise returns the start of a new run. Changes no file.
Start find_start(const RunIdentity& identity, const TrainOptions& options, const TrainSetup& setup,
                 const SavedRun* saved, JobResources& resources, Communicator& ranks);

/// On rank 0: readies the folder for a job that goes on from `start`, and replaces the files that are damaged.
void resume_folder(RunFolder& folder, const SavedRun& saved, Start& start, const Timetable& timetable);

}  // namespace convoy
