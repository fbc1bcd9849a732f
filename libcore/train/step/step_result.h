#pragma once

#include <exception>

#include "data/loading/sample_ledger.h"
#include "device/step_kernels.h"

namespace convoy {

/// What a rank asks of all of them, for after the step that it is about to take.
struct Requests {
  bool save = false;
  bool stop = false;
};

/// A rank's flags, to be summed with the others'.
inline StepScalars flags_of(bool has_failed, Requests requests) {
  return {.failures = has_failed ? 1.0F : 0, .saves = requests.save ? 1.0F : 0, .stops = requests.stop ? 1.0F : 0};
}

/// Whether it ends the run.
inline bool is_fatal(StepStatus status) {
  return status == StepStatus::BadLoss || status == StepStatus::BadGradient || status == StepStatus::RankFailed;
}

/// The same on every rank, but for the last two.
struct StepResult {
  StepSums sums;
  Requests requests;  ///< of any rank
  StepStatus status = StepStatus::Apply;
  LossScale scale;             ///< for the next step
  std::exception_ptr failure;  ///< why this rank could not read its samples
  SampleLedger samples;        ///< that this rank used

  /// From the sum of all the ranks' tallies.
  void take(const StepScalars& scalars) {
    sums.loss = scalars.loss;
    sums.weight = scalars.weight;
    sums.some_rank_failed = scalars.failures > 0;
    requests = {scalars.saves > 0, scalars.stops > 0};
  }
};

}  // namespace convoy
