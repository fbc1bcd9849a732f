#include "merge/statistics.h"

#include <algorithm>

#include "model/model_file.h"
#include "runtime/recompute_statistics.h"

namespace convoy {

bool has_running_statistics(const MatchedFiles& inputs) {
  if (const ModelInfo* network = inputs.network()) return !batch_norms_of(ParameterLayout(network->graph)).empty();
  return std::ranges::any_of(inputs.tensors,
                             [](const MatchedTensor& tensor) { return tensor.merged.name.ends_with("running_var"); });
}

void remeasure_statistics(WeightedMean& blend, const Dataset& data, bool any_scale, const ComputeOptions& options) {
  Model model = blend.model();
  model.info.preprocessing.ranges.any_scale = any_scale;
  recompute_statistics(model, data, options);
  const ParameterLayout layout(model.info.graph);
  for (const Parameter& parameter : layout.parameters) {
    if (parameter.spec.role == Role::RunningMean || parameter.spec.role == Role::RunningVariance)
      blend.replace_floats(parameter.name(), parameter.in(std::span(model.weights)));
  }
  for (const auto& [layer, count] : model.info.batches_tracked) blend.replace_counter(batch_counter_name(layer), count);
}

}  // namespace convoy
