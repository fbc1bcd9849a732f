#pragma once

#include <optional>

#include "train/job_setup.h"
#include "train/monitor.h"

namespace convoy {

/// The best model in the folder of a run that resumes. A job that was killed may have saved it after the checkpoint.
struct KeptBest {
  BestScore score;                   ///< on every rank, and on this job's validation data
  std::optional<Model> replacement;  ///< on rank 0, if the file is to be written again
  bool is_damaged = false;           ///< on rank 0
};

/// Collective, and fails on all ranks together. It scores the model anew if the validation data has changed. If the
/// file is damaged or gone, though the checkpoint `had_best`, the best of the run's other models takes its place.
KeptBest find_kept_best(const Path& run, bool had_best, const TrainingPlan& plan, const JobSetup& setup,
                        Communicator& ranks);

}  // namespace convoy
