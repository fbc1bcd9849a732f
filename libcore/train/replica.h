#pragma once

#include <memory>

#include "comm/device_link.h"
#include "sync/sync_strategy.h"
#include "train/checkpoint.h"
#include "train/step_result.h"
#include "train/training_plan.h"

namespace convoy {

/// One rank's copy of a model in training. It reads its samples, makes the gradient with the other ranks, and applies
/// it. All the ranks begin and finish the same steps in the same order.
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

  /// With these weights, the optimiser's state. `spare` gets a copy of it if the host cannot read the device's memory.
  SavedArrays arrays_to_save(std::span<const float> weights, OptimizerState& spare) const;
  void restore(OptimizerState state);

 protected:
  Replica(Workshop& workshop, const TrainingPlan& plan);

  /// All but the gradient.
  UpdateArrays arrays() const { return {workshop_.weights.floats(), nullptr, velocity_.floats(), variance_.floats()}; }

  Workshop& workshop_;

 private:
  int64_t size_;
  DeviceBuffer velocity_;
  DeviceBuffer variance_;
};

// The arguments must outlive the replica.

/// The host leads each step, and has finished it when it has begun it.
std::unique_ptr<Replica> make_host_replica(Workshop& workshop, const TrainingPlan& plan, SyncStrategy& sync,
                                           Communicator& ranks);

/// An accelerator runs whole steps, and the host stays some way ahead. `link` is null on one rank.
std::unique_ptr<Replica> make_queued_replica(Workshop& workshop, const TrainingPlan& plan, DeviceLink* link);

}  // namespace convoy
