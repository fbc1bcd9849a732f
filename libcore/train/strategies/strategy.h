#pragma once

#include <memory>

#include "comm/device_communicator.h"
#include "train/checkpoint/checkpoint.h"
#include "train/config/train_setup.h"
#include "train/step/gradient_reducer.h"
#include "train/step/step_result.h"

namespace convoy {

/// Takes training steps on one rank, in the way that --sync chooses. It reads the rank's samples, computes gradients,
/// owns the optimiser's state, and keeps the weights in step with the other ranks' weights. All ranks begin and finish
/// the same steps in the same order.
class Strategy {
 public:
  virtual ~Strategy() = default;

  /// The most steps that may be in flight: begun, but not finished. Every function that changes or gathers state,
  /// except begin_step() and finish_step(), needs all steps to be finished.
  virtual int64_t depth() const = 0;

  /// Prepares to read `steps`, which are the epoch's remaining steps. `draws` seeds the augmentation.
  virtual void start_epoch(const SampleOrder& order, Range steps, RandomKey draws) = 0;

  /// Begins a step, and may compute all of it. `key` comes from the seed and the epoch, and seeds dropout.
  virtual void begin_step(int64_t step, RandomKey key, const UpdateRule& rule, Requests requests) = 0;

  /// Waits for the oldest step in flight, and returns its result.
  virtual StepResult finish_step() = 0;

  virtual void set_scale(const LossScale& scale) = 0;

  /// The bytes that this rank has sent so far.
  virtual int64_t bytes_sent() const = 0;

  /// Collective. Puts the weights that the ranks agree on in the ExecutionContext, until the next step begins.
  virtual void gather_weights() {}

  /// Collective. Returns the rest of what a checkpoint needs, leaving empty any array that is the same on all ranks.
  /// Call it after gather_weights() or restore().
  virtual OptimizerState gather_state() { return {}; }

  /// The optimiser's arrays, if the ranks divide them. They then take no part in gather_state() and restore().
  virtual std::optional<DividedState> divided_state(Communicator& /*ranks*/) { return std::nullopt; }

  /// Returns the arrays for a checkpoint, using this rank's own for those that are empty in `gathered`. If the host
  /// cannot read the device's memory, they are copied into `gathered`.
  SavedArrays arrays_to_save(std::span<const float> weights, OptimizerState& gathered) const;

  /// A copy of this rank's own optimiser state.
  OptimizerState optimizer_state() const;

  virtual void restore(OptimizerState state);

 protected:
  /// `slices` are those of GradientReducer::slices_of(), if this rank keeps the optimiser's state only for them.
  Strategy(ExecutionContext& context, const TrainSetup& setup,
           const std::optional<std::vector<Range>>& slices = std::nullopt);

  /// The weights and the optimiser's arrays. The gradient is left null.
  UpdateArrays arrays() const { return {context_.weights.floats(), nullptr, exp_avg_.floats(), exp_avg_sq_.floats()}; }

  ExecutionContext& context_;

 private:
  std::span<const float> whole(const DeviceBuffer& array) const;

  int64_t size_;
  DeviceBuffer exp_avg_;
  DeviceBuffer exp_avg_sq_;
};

// The arguments of the functions below must outlive the Strategy.

/// Makes a Strategy in which the host drives each step, and begin_step() computes all of it.
std::unique_ptr<Strategy> make_host_strategy(ExecutionContext& context, const TrainSetup& setup,
                                             GradientReducer& reducer);

/// Makes a Strategy that queues whole steps on an accelerator, ahead of the host. `device_comm` is null on one rank.
std::unique_ptr<Strategy> make_queued_strategy(ExecutionContext& context, const TrainSetup& setup,
                                               DeviceCommunicator* device_comm);

/// Collective. Opens channels on which the host sums the ranks' gradients at every step.
MakeStrategy open_allreduce(const TrainSetup& setup, Communicator& ranks);

/// Collective. Opens the strategy that the setup asks for. `device_comm` is null unless GPUs queue their own sums.
MakeStrategy open_strategy(const TrainSetup& setup, DeviceCommunicator* device_comm, Communicator& ranks);

}  // namespace convoy
