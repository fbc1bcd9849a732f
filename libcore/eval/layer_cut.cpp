#include "eval/layer_cut.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "graph/parameters.h"

namespace convoy {
namespace {

size_t index_of_layer(const Graph& graph, const std::string& wanted) {
  std::vector<std::string> names;
  for (const Layer& layer : graph.layers) names.push_back(layer.name);
  if (const auto found = std::ranges::find(names, wanted); found != names.end()) return found - names.begin();
  const std::optional<std::string> meant = closest_word(wanted, names);
  std::vector<std::string> near;
  std::ranges::copy_if(names, std::back_inserter(near), [&](const std::string& name) {
    return name == meant || name.find(wanted) != std::string::npos || wanted.starts_with(name + '.');
  });
  throw usage_error(
      fmt::format("the model has no layer {}", in_quotes(wanted)),
      fmt::format("{} {}; `convoy inspect MODEL` lists them all", near.empty() ? "its layers are" : "the nearest are",
                  list_text(near.empty() ? names : near)));
}

/// By ValueId: whether the output of layer `last` depends on a value.
std::vector<bool> values_needed_by(const Graph& graph, size_t last) {
  const std::vector<Wiring> wirings = wire(graph);
  const size_t inputs = graph.inputs.size();
  std::vector<bool> needed(inputs + graph.layers.size());
  needed[inputs + last] = true;
  for (size_t layer = last + 1; layer-- > 0;) {
    if (!needed[inputs + layer]) continue;
    for (const ValueId source : wirings[layer].sources) needed[source] = true;
  }
  return needed;
}

std::vector<float> weights_for_part(const Model& whole, const Graph& part) {
  std::map<std::string, Range> places;
  for (const Parameter& parameter : ParameterLayout(whole.info.graph).parameters)
    places[parameter.name()] = parameter.place;
  const ParameterLayout layout(part);
  std::vector<float> weights(layout.size);
  for (const Parameter& parameter : layout.parameters)
    std::copy_n(&whole.weights[places.at(parameter.name()).begin], parameter.place.size(),
                &weights[parameter.place.begin]);
  return weights;
}

/// The targets are never read, but the encoder would refuse those that the model was not trained on.
void accept_targets_of(const Dataset& data, Preprocessing& preprocessing) {
  const Targets& targets = data.schema().targets;
  if (preprocessing.reconstructs_input || targets.kind == TargetKind::None ||
      targets.per_pixel != preprocessing.targets.per_pixel)
    return;
  const size_t numbers = targets.kind == TargetKind::Numbers ? targets.outputs() : 0;
  preprocessing.targets = targets;
  preprocessing.numbers = {std::vector<float>(numbers, 0), std::vector<float>(numbers, 1)};
  preprocessing.target_ranges.clear();
}

}  // namespace

std::optional<std::vector<size_t>> cut_at_layer(Model& model, const std::string& layer, const Dataset& data) {
  const Graph& graph = model.info.graph;
  const size_t last = index_of_layer(graph, layer);
  if (last + 1 == graph.layers.size()) return std::nullopt;
  const std::vector<bool> needed = values_needed_by(graph, last);
  // A layer that names no source reads the one before it, which is then needed too, and so is still the one before.
  Graph part{.inputs = {}};
  std::vector<size_t> inputs;
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    // The mask of a text also tells the executor which tokens are padding.
    if (!needed[i] && graph.inputs[i].name != kTokenMaskName) continue;
    inputs.push_back(i);
    part.inputs.push_back(graph.inputs[i]);
  }
  if (inputs.empty())
    throw usage_error(fmt::format("the layer {} is a constant", in_quotes(layer)),
                      "name a layer that depends on the input");
  for (size_t i = 0; i <= last; ++i) {
    if (needed[graph.inputs.size() + i]) part.layers.push_back(graph.layers[i]);
  }
  model.weights = weights_for_part(model, part);
  model.info.graph = std::move(part);
  model.info.loss = {.kind = LossKind::Mse};  // a Program ends in a loss, and this one takes any shape
  accept_targets_of(data, model.info.preprocessing);
  return inputs;
}

}  // namespace convoy
