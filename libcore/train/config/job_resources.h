#pragma once

#include <map>
#include <optional>
#include <string>

#include "train/checkpoint/saved_run.h"
#include "train/config/train_setup.h"

namespace convoy {

/// What each rank needs to make its TrainSetup: the data, the model, its cores and its device.
struct JobResources {
  /// Collective, and fails on all ranks together. `saved` is null except on rank 0 of a job that resumes.
  JobResources(const TrainOptions& options, Communicator& ranks, const SavedRun* saved = nullptr);

  Dataset data;
  std::optional<Dataset> val;
  Model model;
  Placement placement;
  ChosenDevice chosen;
};

/// Collective. Throws a SharedError unless `values`, which maps flags to their values, is the same on every rank.
void require_same_options(const std::map<std::string, std::string>& values, Communicator& ranks);

/// Collective. Without --lr, gives a pretrained transformer a rate that is small enough to keep what it has learnt.
void choose_fine_tuning_rate(TrainOptions& options, Communicator& ranks);

}  // namespace convoy
