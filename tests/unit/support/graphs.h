#pragma once

#include <utility>

#include "graph/graph.h"

namespace convoy {

/// A graph of one input, whose shape may be empty.
inline Graph graph_on(const Shape& input, std::vector<Layer> layers = {}) {
  return {{{kInputName, input}}, std::move(layers)};
}

/// fit_graph() for one input and a row of outputs.
inline Graph fit_to_row(Graph graph, const Shape& input, int64_t outputs) {
  return fit_graph(std::move(graph), {{kInputName, input}}, {outputs});
}

}  // namespace convoy
