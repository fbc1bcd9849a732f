#include "graph/connections.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"

namespace convoy {
namespace {

/// `values` has the inputs and the earlier layers, by name.
std::vector<ValueId> sources_of(const Layer& layer, const std::map<std::string, ValueId>& values, ValueId previous,
                                const std::string& input_names) {
  std::vector<ValueId> sources;
  for (const std::string& name : layer.inputs) {
    const auto value = values.find(name);
    if (value == values.end()) {
      throw Error(fmt::format("it reads {}, which is not the name of an earlier layer", in_quotes(name)),
                  fmt::format("list layers before their readers; the network's {}", input_names));
    }
    sources.push_back(value->second);
  }
  const size_t needed = input_count(layer.op);
  if (needed == 1 && sources.empty()) return {previous};
  const bool takes_more = needed > 1 && !is_any<Attention, TokenPool>(layer.op);
  if (takes_more ? sources.size() >= needed : sources.size() == needed) return sources;
  throw Error(fmt::format("it takes {}{}, and is given {}", count_text(static_cast<int64_t>(needed), "input"),
                          takes_more ? " or more" : "", sources.size()),
              R"(name the layers that it reads, as in `input: ["conv1", "conv2"]`)");
}

void check_all_are_read(const Graph& graph, const std::vector<std::vector<ValueId>>& connections) {
  std::vector<bool> is_read(graph.inputs.size() + connections.size() - 1);
  for (const std::vector<ValueId>& sources : connections) {
    for (const ValueId source : sources) is_read[source] = true;
  }
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    if (graph.inputs[i].name == kTokenMaskName || graph.inputs[i].name == kTokenTypesName) is_read[i] = true;
  }
  const auto unread = static_cast<ValueId>(std::find(is_read.begin(), is_read.end(), false) - is_read.begin());
  if (unread == is_read.size()) return;
  const size_t inputs = graph.inputs.size();
  throw Error(unread >= inputs ? "no layer reads layer " + in_quotes(graph.layers[unread - inputs].name)
              : inputs > 1     ? "no layer reads the input " + in_quotes(graph.inputs[unread].name)
                               : "no layer reads its input",
              "name it in a later layer's `input`, or remove it");
}

}  // namespace

Error at_layer(const Error& error, const Layer& layer) {
  return error.at(fmt::format("layer {} ({})", in_quotes(layer.name), describe(layer.op)));
}

void declare_inputs(Graph& graph, const std::vector<std::string>& offered) {
  if (graph.inputs != Graph().inputs) return;
  std::set<std::string> layers;
  std::set<std::string> read;
  for (const Layer& layer : graph.layers) {
    std::ranges::copy_if(layer.inputs, std::inserter(read, read.end()),
                         [&](const std::string& name) { return !layers.contains(name); });
    if (layers.empty() && layer.inputs.empty() && input_count(layer.op) == 1) read.insert(kInputName);
    layers.insert(layer.name);
  }
  if (read.erase(kInputName) == 0) graph.inputs.clear();
  for (const std::string& name : offered) {
    if (read.erase(name) > 0) graph.inputs.push_back({name, {}});
  }
  if (graph.inputs.empty()) graph.inputs.push_back({offered.at(0), {}});
}

std::vector<std::vector<ValueId>> connections_of(const Graph& graph) {
  if (graph.layers.empty() || std::ssize(graph.layers) > kMaxLayers) {
    throw Error(fmt::format("it has {}, and a model needs from 1 to {}", count_text(std::ssize(graph.layers), "layer"),
                            count_text(kMaxLayers)),
                "write each as in `layer { dense { outputs: 64 } }`; see convoy-models(7)");
  }
  std::vector<std::vector<ValueId>> connections;
  std::map<std::string, ValueId> values;
  std::vector<std::string> names;
  for (const NamedShape& input : graph.inputs) {
    if (!values.emplace(input.name, names.size()).second)
      throw Error(fmt::format("it has two inputs called {}", in_quotes(input.name)), "rename one of them");
    names.push_back(input.name);
  }
  const std::string input_names =
      names.size() == 1 ? "input is called " + in_quotes(names[0]) : "inputs are " + list_text(names);
  int64_t links = 0;
  for (const Layer& layer : graph.layers) {
    try {
      links += std::ssize(layer.inputs);
      if (links > kMaxLinks) throw Error(fmt::format("the layers have over {} inputs in all", count_text(kMaxLinks)));
      const ValueId own = names.size() + connections.size();
      connections.push_back(sources_of(layer, values, connections.empty() ? 0 : own - 1, input_names));
      ValueId& named = values.try_emplace(layer.name, 0).first->second;
      if (named >= names.size()) throw Error("an earlier layer has the same name", "rename one of them");
      named = own;
    } catch (const Error& error) {
      throw at_layer(error, layer);
    }
  }
  check_all_are_read(graph, connections);
  return connections;
}

}  // namespace convoy
