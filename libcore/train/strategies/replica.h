#pragma once

#include <functional>
#include <memory>

#include "comm/device_link.h"
#include "train/checkpoint/checkpoint.h"
#include "train/config/training_plan.h"
#include "train/step/step_result.h"
#include "train/step/sync_strategy.h"

namespace convoy {

/// One rank's copy of a model in training. It reads its samples, makes gradients, and keeps its weights in step with
/// the other ranks' as its strategy says. All the ranks begin and finish the same steps in the same order.
class Replica {
 public:
  virtual ~Replica() = default;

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
  Replica(Workshop& workshop, const TrainingPlan& plan);

  /// All but the gradient.
  UpdateArrays arrays() const { return {workshop_.weights.floats(), nullptr, velocity_.floats(), variance_.floats()}; }

  Workshop& workshop_;

 private:
  std::span<const float> whole(const DeviceBuffer& array) const;

  int64_t size_;
  DeviceBuffer velocity_;
  DeviceBuffer variance_;
};

// The arguments must outlive the replica.

/// The host leads each step, and has finished it when it has begun it.
std::unique_ptr<Replica> make_host_replica(Workshop& workshop, const TrainingPlan& plan, SyncStrategy& sync);

/// The workshop's threads each take whole steps, and update its weights without locks.
std::unique_ptr<Replica> make_hogwild_replica(Workshop& workshop, const TrainingPlan& plan);

/// An accelerator runs whole steps, and the host stays some way ahead. `link` is null on one rank.
std::unique_ptr<Replica> make_queued_replica(Workshop& workshop, const TrainingPlan& plan, DeviceLink* link);

/// Makes a replica without a collective, from channels that it holds open. It must outlive the replica.
using MakeReplica = std::function<std::unique_ptr<Replica>(Workshop&)>;

/// Collective. Each rank takes steps of its own on its part of the batch, and now and then they average their weights.
MakeReplica open_averaging(const TrainingPlan& plan, Communicator& ranks);

/// Collective, for two ranks or more. Whichever rank is free takes the next step, and each serves a part of the model.
MakeReplica open_parameter_server(const TrainingPlan& plan, Communicator& ranks);

}  // namespace convoy
