#include "model_source/starting_weights.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "base/io/console.h"
#include "base/text.h"
#include "graph/dropout_rates.h"
#include "model/class_order.h"
#include "model/tensor_matches.h"

namespace convoy {
namespace {

/// The name of the head, if its weights were trained for other targets.
std::optional<std::string> outdated_head(const Ingredients& found, const ModelInfo& model,
                                         const ParameterLayout& layout) {
  const std::optional<size_t> place = head_of(model.graph);
  if (!place) return std::nullopt;
  const Layer& layer = model.graph.layers[*place];
  const Parameter& head = *std::ranges::find(layout.parameters, layer.tensor_name(Role::Weight), &Parameter::name);
  if (head.layer != layer.name) return std::nullopt;  // a tied weight is an earlier layer's too
  const Targets& targets = model.preprocessing.targets;
  const TensorInfo* stored = found.weights->find(head.name());
  const size_t axis = is_any<ConvTranspose, ConvTranspose3d>(layer.op) ? 1 : 0;
  if (stored == nullptr || stored->shape.size() <= axis) return std::nullopt;
  const bool differs = stored->shape[axis] != head.spec.shape[axis] ||
                       (found.earlier && found.earlier->preprocessing.targets != targets);
  return differs ? std::optional(head.layer) : std::nullopt;
}

/// Throws Error if the weights were trained for other targets. A head of the right size would load, and its outputs
/// would then have the wrong names.
void check_same_targets(const Ingredients& found, const Targets& targets) {
  if (!found.earlier || found.earlier->preprocessing.targets == targets) return;
  throw Error(fmt::format("{} was trained to predict {}, but the data has {}", found.weights->name(),
                          list_text(found.earlier->preprocessing.targets.names), list_text(targets.names)),
              "use data with the classes or targets that the model was trained on");
}

/// Whether the model's outputs are those that the weights were trained to give.
bool takes_head(const Graph& graph, const TensorMatches& matches) {
  const std::optional<size_t> place = head_of(graph);
  return place ? matches.taken.contains(graph.layers[*place].tensor_name(Role::Weight)) : matches.is_exact();
}

/// Guesses the order of classes whose names are numbers, for weights that do not name their classes.
void order_numbered_classes(Targets& targets, const Schema& data, const std::string& weights) {
  if (targets.kind != TargetKind::Class || std::ranges::is_sorted(targets.names)) return;
  const bool is_as_text = data.has_class_folders;
  if (is_as_text) targets.names = other_class_order(targets.names);
  note(fmt::format("{} does not name its outputs, so they are taken as the classes {}: {}", weights,
                   is_as_text ? "in ImageFolder's order" : "in order of value", list_text(targets.names)));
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

}  // namespace

bool fill_starting_weights(Model& model, const ParameterLayout& layout, const Ingredients& found, const Schema& data,
                           HeadMismatch head_mismatch, bool is_partial) {
  ModelInfo& info = model.info;
  model.weights.assign(layout.size, 0);
  if (!found.weights) {
    for (const Parameter& parameter : layout.parameters) initialise(parameter, info.provenance.seed, model.weights);
    return false;
  }
  const WeightSource& source = *found.weights;
  const Targets& targets = info.preprocessing.targets;
  const bool may_draw = head_mismatch == HeadMismatch::Reinitialize;
  const std::optional<std::string> new_head = may_draw ? outdated_head(found, info, layout) : std::nullopt;
  if (!may_draw) check_same_targets(found, targets);
  const TensorMatches matches = match_tensors(source, layout, new_head);
  if (is_partial && matches.taken.empty())
    throw unmatched_tensors(source, matches, "has no tensor that the model can take", false);
  if (!is_partial && !matches.is_exact())
    throw unmatched_tensors(source, matches, "does not match the model", may_draw && !matches.taken.empty());

  for (const Parameter& parameter : layout.parameters) {
    if (!matches.taken.contains(parameter.name())) initialise(parameter, info.provenance.seed, model.weights);
  }
  take_tensors(source, layout, matches, model.info, model.weights);
  list_unmatched_tensors(source, matches);
  if (!found.earlier && !found.names_classes && takes_head(info.graph, matches))
    order_numbered_classes(info.preprocessing.targets, data, source.name());
  if (new_head) {
    note(fmt::format("the head of {}, layer {}, was trained for other targets, so it is made anew for {}",
                     source.name(), in_quotes(*new_head), targets.describe()));
  } else if (found.earlier && matches.is_exact() && !is_same_network(found.earlier->graph, info.graph)) {
    warn(fmt::format("{} was trained as another network than --model gives; `convoy inspect` shows its layers",
                     source.name()));
  }
  return matches.missing.empty() && matches.reshaped.empty();
}

}  // namespace convoy
