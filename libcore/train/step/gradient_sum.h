#pragma once

#include <memory>
#include <span>

#include "runtime/executor.h"
#include "runtime/sync_batch_norm.h"
#include "train/step/gradient_reducer.h"
#include "train/step/step_result.h"

namespace convoy {

/// A step's gradient, valid until the next step.
struct StepGradient {
  float* total = nullptr;
  std::span<const float* const> others;  ///< that are still to be added to it
  bool is_measured = true;               ///< the step's result has its sum of squares
};

/// Owns the gradients that micro-batches write. Adds them up over workers and ranks, and with them the losses, the
/// requests and what the batch norms measured.
class GradientSum {
 public:
  /// All must outlive the sum.
  struct Parts {
    ExecutionContext& context;
    const Program& program;
    const Loss& loss;
    const BatchSplit& batch_split;
    const WorkSplit& split;
    SyncBatchNorm& norms;
    GradientReducer& reducer;
  };

  virtual ~GradientSum() = default;

  /// The micro-batches for `positions`, which are this rank's in the round, or empty if it could not read them.
  virtual std::span<const MicroBatch> start_accum_step(Range batch, int64_t accum_step, Range positions) = 0;

  /// Collective. In the last round, for each bucket but the last, once it is complete. Its exchange may go on until
  /// finish_step().
  virtual void finish_bucket(Range bucket) = 0;

  virtual void finish_accum_step(const Batch& share, std::span<const float> losses, StepResult& result) = 0;

  /// Collective. Turns this rank's `result` into the job's, and returns the gradient.
  /// Without leaves, the ranks round its sum of squares differently.
  virtual StepGradient finish_step(Range last_bucket, StepResult& result) = 0;
};

/// Each worker adds its micro-batches to one gradient, and the ranks add theirs in whatever order is fastest.
/// Unless it `measures` the gradient, it leaves its last pass over it to the update.
std::unique_ptr<GradientSum> make_worker_sum(const GradientSum::Parts& parts, bool measures);

/// Each leaf has a gradient of its own, and they are added as a SumTree. `parts.batch_split` must have leaves.
std::unique_ptr<GradientSum> make_leaf_sum(const GradientSum::Parts& parts, int rank, int64_t gradients);

}  // namespace convoy
