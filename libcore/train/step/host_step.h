#pragma once

#include <memory>

#include "runtime/executor.h"
#include "runtime/sync_batch_norm.h"
#include "train/config/train_setup.h"
#include "train/step/row_update.h"
#include "train/step/step_result.h"
#include "train/step/weight_update.h"

namespace convoy {

/// A step whose gradient has been computed and checked, but not yet applied.
struct CheckedStep {
  StepResult result;
  UpdateRule rule;            ///< ready to use if the status is StepStatus::Apply
  float* gradient = nullptr;  ///< valid until the next step
};

/// A training step that the host drives, with the memory that it needs. It runs each instruction of the StepPlan at
/// once.
class HostStep {
 public:
  /// The arguments must outlive the step.
  HostStep(ExecutionContext& context, const TrainSetup& setup, GradientReducer& reducer);

  /// As Strategy::start_epoch(). If the strategy assigns_whole_steps(), this rank may then be given any of `steps`.
  void start_epoch(const SampleOrder& order, Range steps, RandomKey draws);

  /// Runs the instructions up to the update: both passes, the gradient's sum and its check. It moves batch norm's
  /// running statistics. Collective if the reducer exchanges anything.
  CheckedStep differentiate(int64_t step, RandomKey key, const UpdateRule& rule, Requests requests, LossScale& scale);

  /// Runs all the instructions. Other ranks' weights may still be on their way; see GradientReducer::await_weights().
  StepResult take(int64_t step, RandomKey key, const UpdateRule& rule, Requests requests, LossScale& scale,
                  const UpdateArrays& arrays);

 private:
  /// What the ranks sum besides the gradient, so that all decide alike.
  struct Scalars {
    ExactSum loss;
    ExactSum weight;
    ExactSum squares;
    double failures = 0;
    double saves = 0;
    double stops = 0;
    double abandons = 0;
  };

  void begin(int64_t step, RandomKey key, const UpdateRule& rule, Requests requests, LossScale& scale);
  void perform(const Instruction& instruction);
  void load(int64_t accum_step);
  void count();
  void reduce(Range bucket);
  void finish_sums();
  void check();
  void update();

  bool is_computing() const { return failure_ == nullptr && scalars_.abandons == 0; }
  bool applies() const { return checked_.result.status == StepStatus::Apply && !checked_.result.is_abandoned; }
  bool measures_gradient() const { return !setup_.fuses_update || reducer_.exchanges_gradients(); }

  ExecutionContext& context_;
  const TrainSetup& setup_;
  GradientReducer& reducer_;
  std::vector<Range> slices_;  // of the flat gradient, which this rank updates
  GradientTree gradient_;
  Executor executor_;
  SyncBatchNorm norms_;
  WeightUpdate update_;
  Loader loader_;
  std::optional<RowUpdate> rows_;
  TreeHolders leaf_holders_;
  std::vector<std::vector<float>> staged_;  // an accelerator's nodes, in the host's memory
  std::vector<float*> staged_nodes_;
  std::exception_ptr failure_;  // the loader's error; once it is set, no step has samples
  int64_t loaded_steps_ = 0;    // steps loaded in this epoch, before step_

  // The step that is being taken.
  int64_t step_ = 0;
  Range batch_;
  StepContext step_context_;
  LossScale* scale_ = nullptr;
  UpdateArrays arrays_;
  const Batch* share_ = nullptr;
  int64_t own_terms_ = 0;
  std::vector<int64_t> leaf_starts_;
  Scalars scalars_;
  CheckedStep checked_;
};

}  // namespace convoy
