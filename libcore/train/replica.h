#pragma once

#include <memory>

#include "train/checkpoint.h"
#include "train/gradient_sum.h"
#include "train/training_plan.h"

namespace convoy {

/// One rank's copy of a model in training: its gradient, and the optimiser's state.
class Replica {
 public:
  /// All three must outlive it.
  Replica(Workshop& workshop, const TrainingPlan& plan, SyncStrategy& sync);

  /// The optimiser's arrays, in floats per parameter.
  static int64_t state_arrays(const UpdateRule& rule) {
    return (rule.needs_velocity() ? 1 : 0) + (rule.needs_variance() ? 1 : 0);
  }

  /// Collective. Pass one: takes this rank's rounds from `loader`, and leaves the gradient of the global batch's sum
  /// of losses, divided by its size.
  StepResult compute_gradient(Loader& loader, Range batch, RandomKey key, Requests requests);

  /// Pass two: applies that gradient, and updates the running statistics.
  void update(const UpdateRule& rule);

  OptimizerState optimizer_state() const;
  void restore(const OptimizerState& state);

 private:
  Workshop& workshop_;
  const TrainingPlan& plan_;
  Executor executor_;
  NormPool norms_;
  std::unique_ptr<GradientSum> sum_;
  int64_t size_;
  const float* gradient_ = nullptr;
  DeviceBuffer velocity_;
  DeviceBuffer variance_;
};

}  // namespace convoy
