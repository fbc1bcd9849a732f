#pragma once

#include <optional>

#include "train/config/job_resources.h"
#include "train/control/monitor.h"

namespace convoy {

/// The best model in the folder of a run that resumes. A job that was killed may have saved it after the checkpoint.
struct KeptBest {
  BestScore score;                   ///< on this job's validation data
  std::optional<Model> replacement;  ///< if the file is to be written again
  std::optional<Model> former;       ///< the best by earlier validation data, if no other file keeps that model
  bool is_damaged = false;
};

/// Collective, and fails on all ranks together; rank 0 gets the result. If the validation data has changed, it scores
/// the model anew. If the file is damaged, or gone though the run `had_best`, the best of the others takes its place.
KeptBest find_kept_best(const Path& run, bool had_best, const TrainSetup& setup, const JobResources& resources,
                        Communicator& ranks);

}  // namespace convoy
