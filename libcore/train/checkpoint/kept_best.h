#pragma once

#include <optional>

#include "train/config/job_resources.h"
#include "train/control/monitor.h"

namespace convoy {

/// The best model in the folder of a run that resumes. A job that was killed may have saved it after the checkpoint.
struct KeptBest {
  BestScore score;                   ///< the score on this job's validation data
  std::optional<Model> replacement;  ///< set if the best model's file must be written again
  std::optional<Model> former;       ///< the best on earlier validation data, if no other file keeps that model
  bool is_damaged = false;
};

/// Collective, and fails on all ranks together. Rank 0 gets the result. If the validation data has changed, scores the
/// best model again. If its file is damaged, or is missing although `had_best` is set, the best of the run's other
/// models takes its place.
KeptBest find_kept_best(const Path& run, bool had_best, const TrainSetup& setup, const JobResources& resources,
                        Communicator& ranks);

}  // namespace convoy
