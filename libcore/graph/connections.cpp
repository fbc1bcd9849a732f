#include "graph/connections.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace convoy {
namespace {

/// `values` has the earlier layers, by name.
std::vector<ValueId> sources_of(const Layer& layer, const std::map<std::string, ValueId>& values) {
  std::vector<ValueId> sources;
  for (const std::string& name : layer.inputs) {
    const auto value = values.find(name);
    if (value == values.end() && name != kInputName) {
      throw Error(fmt::format("it reads {}, which is not the name of an earlier layer", in_quotes(name)),
                  fmt::format("list layers before their readers; the network's input is called \"{}\"", kInputName));
    }
    sources.push_back(value == values.end() ? 0 : value->second);
  }
  const size_t needed = input_count(layer.op);
  if (needed == 1 && sources.empty()) return {values.size()};
  if (needed > 1 ? sources.size() >= needed : sources.size() == needed) return sources;
  throw Error(fmt::format("it takes {}{}, and is given {}", count_text(static_cast<int64_t>(needed), "input"),
                          needed > 1 ? " or more" : "", sources.size()),
              R"(name the layers that it reads, as in `input: ["conv1", "conv2"]`)");
}

void check_all_are_read(const Graph& graph, const std::vector<std::vector<ValueId>>& connections) {
  std::vector<bool> is_read(connections.size());
  for (const std::vector<ValueId>& sources : connections) {
    for (const ValueId source : sources) is_read[source] = true;
  }
  const auto unread = static_cast<ValueId>(std::find(is_read.begin(), is_read.end(), false) - is_read.begin());
  if (unread == is_read.size()) return;
  throw Error(unread == 0 ? "no layer reads its input"
                          : fmt::format("no layer reads layer {}", in_quotes(graph.layers[unread - 1].name)),
              "name it in a later layer's `input`, or remove it");
}

}  // namespace

Error at_layer(const Error& error, const Layer& layer) {
  return error.at(fmt::format("layer {} ({})", in_quotes(layer.name), describe(layer.op)));
}

std::vector<std::vector<ValueId>> connections_of(const Graph& graph) {
  if (graph.layers.empty() || std::ssize(graph.layers) > kMaxLayers) {
    throw Error(fmt::format("it has {}, and a model needs from 1 to {}", count_text(std::ssize(graph.layers), "layer"),
                            count_text(kMaxLayers)),
                "write each as in `layer { dense { outputs: 64 } }`; see convoy-models(7)");
  }
  std::vector<std::vector<ValueId>> connections;
  std::map<std::string, ValueId> values;
  int64_t links = 0;
  for (const Layer& layer : graph.layers) {
    try {
      links += std::ssize(layer.inputs);
      if (links > kMaxLinks) throw Error(fmt::format("the layers have over {} inputs in all", count_text(kMaxLinks)));
      connections.push_back(sources_of(layer, values));
      if (!values.emplace(layer.name, connections.size()).second)
        throw Error("an earlier layer has the same name", "rename one of them");
    } catch (const Error& error) {
      throw at_layer(error, layer);
    }
  }
  check_all_are_read(graph, connections);
  return connections;
}

}  // namespace convoy
