#include "train/strategies/strategy.h"

#include <utility>

namespace convoy {

Strategy::Strategy(ExecutionContext& context, const TrainSetup& setup)
    : context_(context), size_(setup.program.state_values()) {
  if (setup.rule.needs_exp_avg()) exp_avg_ = context.device.allocate(4 * size_);
  if (setup.rule.needs_exp_avg_sq()) exp_avg_sq_ = context.device.allocate(4 * size_);
}

std::span<const float> Strategy::whole(const DeviceBuffer& array) const {
  return std::span<const float>(array.floats(), array.floats() == nullptr ? 0 : size_);
}

SavedArrays Strategy::arrays_to_save(std::span<const float> weights, OptimizerState& gathered) const {
  const auto saved = [&](const DeviceBuffer& own, std::vector<float>& array) {
    return array.empty() ? context_.readable(whole(own), array) : array;
  };
  return {weights, saved(exp_avg_, gathered.exp_avg), saved(exp_avg_sq_, gathered.exp_avg_sq), gathered.sync};
}

OptimizerState Strategy::optimizer_state() const {
  const auto copy_of = [&](const DeviceBuffer& own) {
    std::vector<float> copy(whole(own).size());
    if (!copy.empty()) context_.device.download(own.floats(), copy);
    return copy;
  };
  return {copy_of(exp_avg_), copy_of(exp_avg_sq_)};
}

void Strategy::restore(OptimizerState state) {
  // Each is freed as its copy takes room, so that resuming needs no more memory than training.
  context_.upload(std::exchange(state.exp_avg, {}), exp_avg_.floats());
  context_.upload(std::exchange(state.exp_avg_sq, {}), exp_avg_sq_.floats());
}

}  // namespace convoy
