#pragma once

#include "comm/communicator.h"
#include "train/checkpoint/kept_best.h"
#include "train/checkpoint/run_folder.h"
#include "train/config/job_resources.h"
#include "train/config/run_identity.h"

namespace convoy {

/// Where a job begins.
struct Start {
  CheckpointInfo info;  ///< `state` is on every rank, and the rest on rank 0
  OptimizerState optimizer;
  std::vector<OptionChange> changes;  ///< on rank 0
  KeptBest best;                      ///< on rank 0
  bool keeps_final_model = false;     ///< on rank 0: the folder has one, whose weights the job will not change
  bool is_finished = false;           ///< there is nothing to do but repeat `info.results`
};

/// Collective, and fails on all ranks together. If rank 0 has a `saved` run, gives every rank its weights and state,
/// as the job's options steer them. Otherwise the start is that of a new run. It changes no file.
Start find_start(const RunIdentity& identity, const TrainOptions& options, const TrainSetup& setup,
                 const SavedRun* saved, JobResources& resources, Communicator& ranks);

/// On rank 0: readies the folder for a job that goes on from `start`, and replaces the files that are damaged.
void resume_folder(RunFolder& folder, const SavedRun& saved, Start& start, const Timetable& timetable);

}  // namespace convoy
