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
  std::span<const float* const> others;  ///< gradients that are still to be added to `total`
  bool is_measured = true;               ///< the StepResult has the gradient's sum of squares
};

/// Owns the gradients that micro-batches write, and sums them over workers and ranks. It also sums the losses, the
/// Requests and batch norm's statistics.
class GradientSum {
 public:
  /// All of these must outlive the GradientSum.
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

  /// Cuts `positions` into micro-batches. They are this rank's share of the accumulation step, or empty if the rank
  /// could not read its samples.
  virtual std::span<const MicroBatch> start_accum_step(Range batch, int64_t accum_step, Range positions) = 0;

  /// Collective. Call it in the last accumulation step as each bucket is completed, except for the last bucket. The
  /// exchange may go on until finish_step().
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
