#pragma once

#include <memory>

#include "train/config/train_setup.h"
#include "train/step/gradient_sum.h"
#include "train/step/row_update.h"

namespace convoy {

/// A step up to its update.
struct CheckedStep {
  StepResult result;
  UpdateRule rule;  ///< complete, if the verdict is to apply it
  StepGradient gradient;
};

/// The two passes of a step that the host leads, with the memory that they need.
class HostStep {
 public:
  /// All must outlive it.
  HostStep(ExecutionContext& context, const TrainSetup& setup, GradientReducer& reducer);

  /// As Strategy's. Where the plan deals steps out, any of them may follow.
  void start_epoch(const SampleOrder& order, Range steps, RandomKey draws);

  /// Pass one, which also moves batch norm's running statistics. Collective, as far as the strategy is.
  CheckedStep differentiate(int64_t step, RandomKey key, const UpdateRule& rule, Requests requests, LossScale& scale);

  /// Both passes.
  StepResult take(int64_t step, RandomKey key, const UpdateRule& rule, Requests requests, LossScale& scale,
                  const UpdateArrays& arrays);

  /// After any other change to the weights.
  void pack_weights() { executor_.pack_weights(); }

 private:
  StepGradient compute_gradient(Range batch, const StepContext& step_context, StepResult& result);
  bool update(const CheckedStep& step, UpdateArrays arrays);
  void exchange_rows(StepResult& result);
  void sync_norm(const BatchNormSync& norm_sync);
  void sum_over_ranks(std::span<double> statistics);

  ExecutionContext& context_;
  const TrainSetup& setup_;
  GradientReducer& reducer_;
  WorkSplit split_;
  Executor executor_;
  SyncBatchNorm norms_;
  Loader loader_;
  std::unique_ptr<GradientSum> sum_;
  std::optional<RowUpdate> rows_;
  std::exception_ptr failure_;  // of the loader, after which no step has samples
  int64_t step_ = 0;
  int64_t loaded_steps_ = 0;  // of this epoch, before that one
};

}  // namespace convoy
