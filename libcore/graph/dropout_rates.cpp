#include "graph/dropout_rates.h"

#include "graph/graph_text.h"

namespace convoy {

bool set_dropout_rates(Graph& graph, double rate) {
  bool has_any = false;
  for (Layer& layer : graph.layers) {
    if (auto* dropout = std::get_if<Dropout>(&layer.op)) dropout->rate = rate;
    if (auto* attention = std::get_if<Attention>(&layer.op)) attention->dropout = rate;
    has_any = has_any || is_any<Dropout, Attention>(layer.op);
  }
  return has_any;
}

bool is_same_network(const Graph& one, const Graph& other) {
  const auto essence = [](Graph graph) {
    set_dropout_rates(graph, 0);
    for (NamedShape& input : graph.inputs) {
      if (graph.inputs[0].name == kTokenIdsName) input.shape.clear();
    }
    return graph_text(graph);
  };
  return essence(one) == essence(other);
}

}  // namespace convoy
