#include "model/starting_weights.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/console.h"
#include "base/error.h"
#include "base/text.h"
#include "graph/graph_text.h"
#include "model/model_file.h"

namespace convoy {
namespace {

/// How a source's tensors and a model's go together.
struct TensorMatches {
  std::map<std::string, const TensorInfo*> taken;     ///< by the model's names
  std::map<std::string, const TensorInfo*> counters;  ///< by batch norm; they are optional
  std::vector<std::string> missing;
  std::vector<std::string> reshaped;
  std::vector<std::string> unused;

  bool is_exact() const { return missing.empty() && reshaped.empty() && unused.empty(); }
};

/// The name of the head, if its weights were trained for other targets.
std::optional<std::string> outdated_head(const Ingredients& found, const ModelInfo& model,
                                         const ParameterLayout& layout) {
  const std::optional<size_t> place = head_of(model.graph);
  if (!place) return std::nullopt;
  const Parameter& head = *std::ranges::find(layout.parameters, model.graph.layers[*place].name, &Parameter::layer);
  const Targets& targets = model.preprocessing.targets;
  const TensorInfo* stored = found.weights->find(head.name());
  if (stored == nullptr || stored->shape.empty()) return std::nullopt;
  const bool differs =
      stored->shape[0] != head.spec.shape[0] || (found.earlier && found.earlier->preprocessing.targets != targets);
  return differs ? std::optional(head.layer) : std::nullopt;
}

/// A head of the right size would load, and its outputs would then go by the wrong names.
void check_same_targets(const Ingredients& found, const Targets& targets) {
  if (!found.earlier || found.earlier->preprocessing.targets == targets) return;
  throw Error(fmt::format("{} was trained to predict {}, but the data has {}", found.weights->name(),
                          list_text(found.earlier->preprocessing.targets.names), list_text(targets.names)),
              "use data with the classes or targets that the model was trained on");
}

TensorMatches match_tensors(const WeightSource& source, const ParameterLayout& layout,
                            const std::optional<std::string>& new_head) {
  std::map<std::string, const TensorInfo*> left;
  for (const TensorInfo& tensor : source.tensors()) left.emplace(tensor.name, &tensor);
  TensorMatches matches;
  bool is_new = false;  // as is what follows a new head, such as a batch norm of its outputs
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

void list_unmatched_tensors(const WeightSource& source, const TensorMatches& matches) {
  const auto list = [&](const std::vector<std::string>& names, const char* verb, const char* fate) {
    if (names.empty()) return;
    note(fmt::format("{} {} {}, {}: {}", source.name(), verb, count_text(std::ssize(names), "tensor"), fate,
                     printable(fmt::format("{}", fmt::join(names, ", ")))));
  };
  list(matches.missing, "lacks", "drawn anew");
  list(matches.reshaped, "has another shape for", "drawn anew");
  list(matches.unused, "has", "not used");
}

void take_tensor(const WeightSource& source, const TensorInfo& tensor, const Parameter& parameter,
                 std::span<float> flat) {
  if (!is_floating(tensor.dtype)) {
    throw Error(fmt::format("tensor {} is {} in {}, but the model needs floats", in_quotes(tensor.name),
                            tensor.type_name(), source.name()),
                "use weights that are not quantised");
  }
  source.read(tensor, parameter.in(flat));
  if (std::ranges::all_of(parameter.in(flat), [](float value) { return std::isfinite(value); })) return;
  throw Error(fmt::format("tensor {} in {} holds values that are not finite", in_quotes(tensor.name), source.name()),
              "use a checkpoint from before its training diverged");
}

/// No result depends on the count, so one that makes no sense is not worth an error.
int64_t read_batch_counter(const WeightSource& source, const TensorInfo& counter) {
  float count = 0;
  if (element_count(counter.shape) == 1) source.read(counter, std::span(&count, 1));
  return count > 0 && count <= static_cast<float>(kMaxElements) ? static_cast<int64_t>(count) : 0;
}

}  // namespace

void fill_starting_weights(Model& model, const ParameterLayout& layout, const Ingredients& found,
                           HeadMismatch head_mismatch, bool is_partial) {
  ModelInfo& info = model.info;
  model.weights.assign(layout.size, 0);
  if (!found.weights) {
    for (const Parameter& parameter : layout.parameters) initialise(parameter, info.provenance.seed, model.weights);
    return;
  }
  const WeightSource& source = *found.weights;
  const Targets& targets = info.preprocessing.targets;
  const bool may_draw = head_mismatch == HeadMismatch::MakeAnew;
  const std::optional<std::string> new_head = may_draw ? outdated_head(found, info, layout) : std::nullopt;
  if (!may_draw) check_same_targets(found, targets);
  const TensorMatches matches = match_tensors(source, layout, new_head);
  if (is_partial && matches.taken.empty())
    throw unmatched_tensors(source, matches, "has no tensor that the model can take", false);
  if (!is_partial && !matches.is_exact())
    throw unmatched_tensors(source, matches, "does not match the model", may_draw && !matches.taken.empty());

  for (const Parameter& parameter : layout.parameters) {
    if (const auto match = matches.taken.find(parameter.name()); match != matches.taken.end()) {
      take_tensor(source, *match->second, parameter, model.weights);
    } else {
      initialise(parameter, info.provenance.seed, model.weights);
    }
  }
  for (const auto& [layer, counter] : matches.counters)
    info.batches_tracked[layer] = read_batch_counter(source, *counter);
  list_unmatched_tensors(source, matches);
  if (new_head) {
    note(fmt::format("the head of {}, layer {}, was trained for other targets, so it is made anew for {}",
                     source.name(), in_quotes(*new_head), targets.describe()));
  } else if (found.earlier && matches.is_exact() && graph_text(found.earlier->graph) != graph_text(info.graph)) {
    warn(fmt::format("{} was trained as another network than --model gives; `convoy inspect` shows its layers",
                     source.name()));
  }
}

}  // namespace convoy
