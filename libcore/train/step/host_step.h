#pragma once

#include <memory>

#include "train/config/train_setup.h"
#include "train/step/gradient_sum.h"
#include "train/step/row_update.h"

namespace convoy {

/// A step whose gradient has been computed and checked, but not yet applied.
struct CheckedStep {
  StepResult result;
  UpdateRule rule;  ///< ready to use if the status is StepStatus::Apply
  StepGradient gradient;
};

/// A training step that the host drives, with the memory that it needs. It computes the gradient, and then updates.
class HostStep {
 public:
  /// The arguments must outlive the step.
  HostStep(ExecutionContext& context, const TrainSetup& setup, GradientReducer& reducer);

  /// As Strategy::start_epoch(). If the strategy assigns_whole_steps(), this rank may then be given any of `steps`.
  void start_epoch(const SampleOrder& order, Range steps, RandomKey draws);

  /// Runs the forward and backward passes, sums and checks the gradient, and moves batch norm's running statistics.
  /// Collective if the reducer exchanges anything.
  CheckedStep differentiate(int64_t step, RandomKey key, const UpdateRule& rule, Requests requests, LossScale& scale);

  /// Calls differentiate(), and then updates the weights if the step is to be applied.
  StepResult take(int64_t step, RandomKey key, const UpdateRule& rule, Requests requests, LossScale& scale,
                  const UpdateArrays& arrays);

  /// Refreshes the kernels' packed copies of the weights. Call it after changing the weights other than by take().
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
  std::exception_ptr failure_;  // the loader's error; once it is set, no step has samples
  int64_t step_ = 0;
  int64_t loaded_steps_ = 0;  // steps loaded in this epoch, before step_
};

}  // namespace convoy
