#include "train/replica.h"

namespace convoy {

Replica::Replica(Workshop& workshop, const TrainingPlan& plan) : workshop_(workshop), size_(plan.plan.gradient_values) {
  if (plan.rule.needs_velocity()) velocity_ = workshop.device.allocate(4 * size_);
  if (plan.rule.needs_variance()) variance_ = workshop.device.allocate(4 * size_);
}

OptimizerState Replica::optimizer_state() const {
  const auto copy_of = [&](const DeviceBuffer& array) {
    std::vector<float> values(array.floats() == nullptr ? 0 : size_);
    workshop_.device.download(array.floats(), values);
    return values;
  };
  return {copy_of(velocity_), copy_of(variance_)};
}

void Replica::restore(const OptimizerState& state) {
  workshop_.device.upload(state.velocity, velocity_.floats());
  workshop_.device.upload(state.variance, variance_.floats());
}

}  // namespace convoy
