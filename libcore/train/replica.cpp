#include "train/replica.h"

namespace convoy {

Replica::Replica(Workshop& workshop, const TrainingPlan& plan) : workshop_(workshop), size_(plan.plan.gradient_values) {
  const auto zeros = [&] {
    DeviceBuffer array = workshop.device.allocate(4 * size_);
    workshop.clear(std::span(array.floats(), size_));
    return array;
  };
  if (plan.rule.needs_velocity()) velocity_ = zeros();
  if (plan.rule.needs_variance()) variance_ = zeros();
}

SavedArrays Replica::arrays_to_save(std::span<const float> weights, OptimizerState& spare) const {
  const auto whole = [&](const DeviceBuffer& array) {
    return std::span<const float>(array.floats(), array.floats() == nullptr ? 0 : size_);
  };
  return {weights, workshop_.readable(whole(velocity_), spare.velocity),
          workshop_.readable(whole(variance_), spare.variance)};
}

void Replica::restore(const OptimizerState& state) {
  workshop_.upload(state.velocity, velocity_.floats());
  workshop_.upload(state.variance, variance_.floats());
}

}  // namespace convoy
