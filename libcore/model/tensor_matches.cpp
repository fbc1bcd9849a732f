#include "model/tensor_matches.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "model/model_file.h"

namespace convoy {
namespace {

void take_tensor(const WeightSource& source, const TensorInfo& tensor, const Parameter& parameter,
                 std::span<float> flat) {
  if (!is_floating(tensor.dtype)) {
    throw Error(fmt::format("tensor {} is {} in {}, but the model needs floats", in_quotes(tensor.name),
                            tensor.type_name(), source.name()),
                "use weights that are not quantised");
  }
  source.read(tensor, parameter.in(flat));
  int32_t faults = 0;  // With no early exit, the loop is vectorised.
  for (const float value : parameter.in(flat)) faults |= static_cast<int32_t>(!std::isfinite(value));
  if (faults == 0) return;
  throw Error(fmt::format("tensor {} in {} holds values that are not finite", in_quotes(tensor.name), source.name()),
              "use a checkpoint from before its training diverged");
}

}  // namespace

TensorMatches match_tensors(const WeightSource& source, const ParameterLayout& layout,
                            const std::optional<std::string>& new_head) {
  std::map<std::string, const TensorInfo*> left;
  for (const TensorInfo& tensor : source.tensors()) left.emplace(tensor.name, &tensor);
  TensorMatches matches;
  bool is_new = false;  // true for the new head and all that follows it, such as a batch norm of its outputs
  for (const Parameter& parameter : layout.parameters) {
    is_new = is_new || parameter.layer == new_head;
    const auto entry = left.extract(parameter.name());
    if (entry.empty()) matches.missing.push_back(parameter.name());
    if (entry.empty() || is_new) continue;
    const TensorInfo* tensor = entry.mapped();
    if (tensor->shape != parameter.spec.shape) {
      matches.reshaped.push_back(
          fmt::format("{} ({}, not {})", tensor->name, shape_text(tensor->shape), shape_text(parameter.spec.shape)));
    } else {
      matches.taken.emplace(tensor->name, tensor);
    }
  }
  for (const std::string& layer : batch_norms_of(layout)) {
    if (const auto entry = left.extract(batch_counter_name(layer))) matches.counters[layer] = entry.mapped();
  }
  for (const TensorInfo& tensor : source.tensors()) {
    if (left.contains(tensor.name)) matches.unused.push_back(tensor.name);
  }
  return matches;
}

Error unmatched_tensors(const WeightSource& source, const TensorMatches& matches, const char* verdict,
                        bool offers_flag) {
  std::string message = fmt::format("{} {}", source.name(), verdict);
  if (!matches.missing.empty()) message += "; it lacks " + list_text(matches.missing);
  if (!matches.reshaped.empty()) message += "; it has another shape for " + list_text(matches.reshaped);
  if (!matches.unused.empty()) message += "; the model has no use for " + list_text(matches.unused);
  return Error(message, fmt::format("use weights of the same network{}; `convoy inspect` lists a file's tensors",
                                    offers_flag ? ", or add --init-partial" : ""));
}

void take_tensors(const WeightSource& source, const ParameterLayout& layout, const TensorMatches& matches,
                  ModelInfo& info, std::span<float> weights) {
  for (const Parameter& parameter : layout.parameters) {
    if (const auto match = matches.taken.find(parameter.name()); match != matches.taken.end())
      take_tensor(source, *match->second, parameter, weights);
  }
  for (const auto& [layer, counter] : matches.counters) info.batches_tracked[layer] = source.read_count(*counter);
}

}  // namespace convoy
