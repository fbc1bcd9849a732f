#include "train/strategies/replica_weights.h"

#include <vector>

namespace convoy {

void read_trained(const ExecutionContext& context, const Program& program, std::span<float> trained) {
  for (const auto& [slice, first_weight] : program.trained)
    context.device.download(context.weights.floats() + first_weight, trained.subspan(slice.begin, slice.size()));
}

void write_trained(std::span<const float> trained, const Program& program, ExecutionContext& context) {
  for (const auto& [slice, first_weight] : program.trained)
    context.device.upload(trained.subspan(slice.begin, slice.size()), context.weights.floats() + first_weight);
}

void average_statistics(ExecutionContext& context, const Program& program, int64_t steps, Communicator& ranks) {
  if (program.norms.empty()) return;
  std::vector<float> row;
  const auto for_each_row = [&](const auto& visit) {
    for (const NormLayer& norm : program.norms) {
      row.resize(norm.channels);
      for (const int64_t first : {norm.running_mean, norm.running_variance}) visit(context.weights.floats() + first);
    }
  };
  std::vector<double> sums{static_cast<double>(steps)};
  for_each_row([&](const float* own) {
    context.device.download(own, row);
    for (const float value : row) sums.push_back(static_cast<double>(steps) * value);
  });
  ranks.allreduce_sum(sums);
  if (sums[0] == 0) return;
  size_t next = 1;
  for_each_row([&](float* own) {
    for (float& value : row) value = static_cast<float>(sums[next++] / sums[0]);
    context.device.upload(row, own);
  });
}

}  // namespace convoy
