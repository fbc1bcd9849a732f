#include "train/strategies/replica.h"

#include <utility>

namespace convoy {

Replica::Replica(Workshop& workshop, const TrainingPlan& plan) : workshop_(workshop), size_(plan.plan.state_values()) {
  if (plan.rule.needs_velocity()) velocity_ = workshop.device.allocate(4 * size_);
  if (plan.rule.needs_variance()) variance_ = workshop.device.allocate(4 * size_);
}

std::span<const float> Replica::whole(const DeviceBuffer& array) const {
  return std::span<const float>(array.floats(), array.floats() == nullptr ? 0 : size_);
}

SavedArrays Replica::arrays_to_save(std::span<const float> weights, OptimizerState& gathered) const {
  const auto saved = [&](const DeviceBuffer& own, std::vector<float>& array) {
    return array.empty() ? workshop_.readable(whole(own), array) : array;
  };
  return {weights, saved(velocity_, gathered.velocity), saved(variance_, gathered.variance), gathered.sync};
}

OptimizerState Replica::optimizer_state() const {
  const auto copy_of = [&](const DeviceBuffer& own) {
    std::vector<float> copy(whole(own).size());
    if (!copy.empty()) workshop_.device.download(own.floats(), copy);
    return copy;
  };
  return {copy_of(velocity_), copy_of(variance_)};
}

void Replica::restore(OptimizerState state) {
  // Each is freed as its copy takes room, so that resuming needs no more memory than training.
  workshop_.upload(std::exchange(state.velocity, {}), velocity_.floats());
  workshop_.upload(std::exchange(state.variance, {}), variance_.floats());
}

}  // namespace convoy
