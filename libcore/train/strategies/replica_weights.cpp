#include "train/strategies/replica_weights.h"

#include <vector>

namespace convoy {

void read_trained(const Workshop& workshop, const Plan& plan, std::span<float> trained) {
  for (const auto& [slice, first_weight] : plan.trained)
    workshop.device.download(workshop.weights.floats() + first_weight, trained.subspan(slice.begin, slice.size()));
}

void write_trained(std::span<const float> trained, const Plan& plan, Workshop& workshop) {
  for (const auto& [slice, first_weight] : plan.trained)
    workshop.device.upload(trained.subspan(slice.begin, slice.size()), workshop.weights.floats() + first_weight);
}

void average_statistics(Workshop& workshop, const Plan& plan, int64_t steps, Communicator& ranks) {
  if (plan.norms.empty()) return;
  std::vector<float> row;
  const auto for_each_row = [&](const auto& visit) {
    for (const NormLayer& norm : plan.norms) {
      row.resize(norm.channels);
      for (const int64_t first : {norm.running_mean, norm.running_variance}) visit(workshop.weights.floats() + first);
    }
  };
  std::vector<double> sums{static_cast<double>(steps)};
  for_each_row([&](const float* own) {
    workshop.device.download(own, row);
    for (const float value : row) sums.push_back(static_cast<double>(steps) * value);
  });
  ranks.allreduce_sum(sums);
  if (sums[0] == 0) return;
  size_t next = 1;
  for_each_row([&](float* own) {
    for (float& value : row) value = static_cast<float>(sums[next++] / sums[0]);
    workshop.device.upload(row, own);
  });
}

}  // namespace convoy
