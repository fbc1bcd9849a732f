#pragma once

#include <atomic>
#include <exception>

#include "data/loading/sample_checksum.h"
#include "device/step_kernels.h"

namespace convoy {

/// What one rank asks all ranks to do after the step that it is about to take.
struct Requests {
  bool save = false;
  bool stop = false;
  /// If not null, the rank may give up the step once this is set. All ranks then leave their weights as they were.
  const std::atomic<bool>* abandon = nullptr;
};

/// A rank's failure and requests as StepScalars, to be summed over the ranks.
inline StepScalars flags_of(bool has_failed, Requests requests) {
  return {.failures = has_failed ? 1.0F : 0, .saves = requests.save ? 1.0F : 0, .stops = requests.stop ? 1.0F : 0};
}

/// Whether a step with this status ends the run.
inline bool is_fatal(StepStatus status) {
  return status == StepStatus::BadLoss || status == StepStatus::BadGradient || status == StepStatus::RankFailed;
}

/// The result of one step. It is the same on every rank, except for `failure` and `samples`.
struct StepResult {
  StepSums sums;
  Requests requests;  ///< set if any rank asked
  StepStatus status = StepStatus::Apply;
  bool is_abandoned = false;   ///< if set, nothing else in the result counts
  LossScale scale;             ///< the loss scale for the next step
  std::exception_ptr failure;  ///< why this rank could not read its samples
  SampleChecksum samples;      ///< the samples that this rank used

  /// Fills in the sums and requests from `scalars`, which have been summed over the ranks.
  void take(const StepScalars& scalars) {
    sums.loss = scalars.loss;
    sums.weight = scalars.weight;
    sums.some_rank_failed = scalars.failures > 0;
    requests = {scalars.saves > 0, scalars.stops > 0};
  }
};

}  // namespace convoy
