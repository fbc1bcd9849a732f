#pragma once

#include <exception>
#include <vector>

#include "run/executor.h"
#include "run/norm_pool.h"
#include "sync/sync_strategy.h"
#include "train/checkpoint.h"
#include "train/stopping.h"

namespace convoy {

/// The same on every rank, but for `failure` and the rounding of `gradient_squares`.
struct StepResult {
  double loss_sum = 0;    ///< over the global batch, with the class weights
  double weight_sum = 0;  ///< of its samples' class weights; without any, its size
  double gradient_squares = 0;
  Requests requests;  ///< of any rank
  bool some_rank_failed = false;
  std::exception_ptr failure;  ///< why this rank could not read its samples
};

/// One rank's copy of a model in training: the workers' gradients, and the optimiser's state.
class Replica {
 public:
  /// `workshop` and `sync` must outlive it. `plan` ends in `loss`. `shares` are the sizes that this rank's part of a
  /// round can have.
  Replica(Workshop& workshop, Plan plan, Loss loss, const BatchSplit& rounds, const WorkSplit& split,
          const std::vector<int64_t>& shares, const UpdateRule& rule, SyncStrategy& sync);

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
  /// Adds this slice of the first `workers` workers' gradients up in worker 0's. Returns the sum of its squares.
  double sum_workers(Range slice, int workers);
  void tally_round(const Batch& batch, StepResult& result) const;
  void finish_bucket(Range bucket, bool is_last, StepResult& result);

  Workshop& workshop_;
  SyncStrategy& sync_;
  Loss loss_;
  int64_t rounds_;
  Executor executor_;
  NormPool norms_;
  int64_t size_;
  DeviceBuffer velocity_;
  DeviceBuffer variance_;
  std::vector<const float*> other_gradients_;
  std::vector<double> squares_;  // by worker
};

}  // namespace convoy
