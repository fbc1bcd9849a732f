#pragma once

#include <memory>

#include "comm/device_communicator.h"
#include "train/checkpoint/checkpoint.h"
#include "train/config/train_setup.h"
#include "train/step/gradient_reducer.h"
#include "train/step/step_result.h"

namespace convoy {

/// One rank's copy of a model in training. It reads its samples, makes gradients, and keeps its weights in step with
/// the other ranks' as its strategy says. All the ranks begin and finish the same steps in the same order.
class Strategy {
 public:
  virtual ~Strategy() = default;

  /// The most steps that may have been begun and not finished. For the calls other than those two, there may be none.
  virtual int64_t depth() const = 0;

  /// `steps` are those of the epoch that are still to come. `draws` decides the augmentation.
  virtual void start_epoch(const SampleOrder& order, Range steps, RandomKey draws) = 0;

  /// `key` is that of the seed and the epoch.
  virtual void begin_step(int64_t step, RandomKey key, const UpdateRule& rule, Requests requests) = 0;

  /// Of the oldest step that has been begun.
  virtual StepResult finish_step() = 0;

  virtual void set_scale(const LossScale& scale) = 0;

  /// By this rank, so far.
  virtual int64_t bytes_sent() const = 0;

  /// Collective. Leaves in the workshop the weights that the ranks agree on, until the next step begins.
  virtual void gather_weights() {}

  /// Collective, after that or restore(). What a checkpoint needs besides, but for arrays that every replica has alike.
  virtual OptimizerState gather_state() { return {}; }

  /// Completes `gathered`, which gets a copy of such arrays if the host cannot read the device's memory.
  SavedArrays arrays_to_save(std::span<const float> weights, OptimizerState& gathered) const;

  /// A copy of this replica's own.
  OptimizerState optimizer_state() const;

  virtual void restore(OptimizerState state);

 protected:
  Strategy(ExecutionContext& context, const TrainSetup& setup);

  /// All but the gradient.
  UpdateArrays arrays() const { return {context_.weights.floats(), nullptr, exp_avg_.floats(), exp_avg_sq_.floats()}; }

  ExecutionContext& context_;

 private:
  std::span<const float> whole(const DeviceBuffer& array) const;

  int64_t size_;
  DeviceBuffer exp_avg_;
  DeviceBuffer exp_avg_sq_;
};

// The arguments must outlive the replica.

/// The host leads each step, and has finished it when it has begun it.
std::unique_ptr<Strategy> make_host_strategy(ExecutionContext& context, const TrainSetup& setup,
                                             GradientReducer& reducer);

/// An accelerator runs whole steps, and the host stays some way ahead. `device_comm` is null on one rank.
std::unique_ptr<Strategy> make_queued_strategy(ExecutionContext& context, const TrainSetup& setup,
                                               DeviceCommunicator* device_comm);

/// Collective. Opens channels on which the host sums the ranks' gradients at every step.
MakeStrategy open_allreduce(const TrainSetup& setup, Communicator& ranks);

/// Collective. Opens the strategy that the setup asks for. `device_comm` is null unless GPUs queue their own sums.
MakeStrategy open_strategy(const TrainSetup& setup, DeviceCommunicator* device_comm, Communicator& ranks);

}  // namespace convoy
