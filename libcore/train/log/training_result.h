#pragma once

#include <span>

#include "base/outcome.h"
#include "train/checkpoint/recorder.h"
#include "train/config/train_setup.h"

namespace convoy {

struct TrainingResult {
  Milestone last;  ///< if the run was stopped, this has its steps and its loss since the last milestone
  RunState state;
  BestScore best;  ///< the score of the best model in the folder; on rank 0 only
};

/// Figures for the whole job. Bytes, samples and waiting are the maximum over the ranks.
struct JobTotals {
  int ranks = 1;
  int threads = 1;
  int64_t bytes_sent = 0;
  int64_t peak_bytes = 0;
  double seconds = 0;
  DeviceKind device = DeviceKind::Cpu;
  double waiting_share = 0;
  int64_t bytes_decoded = 0;  ///< of the training data
  int64_t samples_used = 0;
};

/// What `train` prints at the end of a job, whose run is in `folder`.
Outcome describe_result(const TrainingResult& result, const TrainSetup& setup, const ModelInfo& model,
                        std::span<const float> weights, const Path& folder, const JobTotals& job);

}  // namespace convoy
