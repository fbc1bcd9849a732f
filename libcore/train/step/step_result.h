#pragma once

#include <exception>

#include "data/loading/sample_ledger.h"
#include "device/step_kernels.h"
#include "train/control/stopping.h"

namespace convoy {

/// A rank's flags, to be summed with the others'.
inline Tally flags_of(bool has_failed, Requests requests) {
  return {.failures = has_failed ? 1.0F : 0, .saves = requests.save ? 1.0F : 0, .stops = requests.stop ? 1.0F : 0};
}

/// Whether it ends the run.
inline bool is_fatal(Verdict verdict) {
  return verdict == Verdict::BadLoss || verdict == Verdict::BadGradient || verdict == Verdict::RankFailed;
}

/// The same on every rank, but for the last two.
struct StepResult {
  StepSums sums;
  Requests requests;  ///< of any rank
  Verdict verdict = Verdict::Apply;
  LossScale scale;             ///< for the next step
  std::exception_ptr failure;  ///< why this rank could not read its samples
  SampleLedger samples;        ///< that this rank used

  /// From the sum of all the ranks' tallies.
  void take(const Tally& tally) {
    sums.loss = tally.loss;
    sums.weight = tally.weight;
    sums.some_rank_failed = tally.failures > 0;
    requests = {tally.saves > 0, tally.stops > 0};
  }
};

}  // namespace convoy
