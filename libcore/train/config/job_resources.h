#pragma once

#include <map>
#include <optional>
#include <string>

#include "train/checkpoint/saved_run.h"
#include "train/config/train_setup.h"

namespace convoy {

/// What every rank has before it plans: the data, the model, its cores and its device.
struct JobResources {
  /// Collective, and fails on all ranks together. `saved` is null but on rank 0 of a job that resumes.
  JobResources(const TrainOptions& options, Communicator& ranks, const SavedRun* saved = nullptr);

  Dataset data;
  std::optional<Dataset> val;
  Model model;
  Placement placement;
  ChosenDevice chosen;
};

/// Collective. Throws a SharedError unless every rank has these values of the options.
void require_same_options(const std::map<std::string, std::string>& values, Communicator& ranks);

}  // namespace convoy
