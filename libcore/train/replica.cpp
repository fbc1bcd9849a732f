#include "train/replica.h"

#include <utility>

namespace convoy {

Replica::Replica(Workshop& workshop, const TrainingPlan& plan) : workshop_(workshop), size_(plan.plan.gradient_values) {
  if (plan.rule.needs_velocity()) velocity_ = workshop.device.allocate(4 * size_);
  if (plan.rule.needs_variance()) variance_ = workshop.device.allocate(4 * size_);
}

SavedArrays Replica::arrays_to_save(std::span<const float> weights, OptimizerState& spare) const {
  const auto whole = [&](const DeviceBuffer& array) {
    return std::span<const float>(array.floats(), array.floats() == nullptr ? 0 : size_);
  };
  return {weights, workshop_.readable(whole(velocity_), spare.velocity),
          workshop_.readable(whole(variance_), spare.variance)};
}

void Replica::restore(OptimizerState state) {
  // Each is freed as its copy takes room, so that resuming needs no more memory than training.
  workshop_.upload(std::exchange(state.velocity, {}), velocity_.floats());
  workshop_.upload(std::exchange(state.variance, {}), variance_.floats());
}

}  // namespace convoy
