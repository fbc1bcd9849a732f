#pragma once

#include "graph/graph.h"

namespace convoy {

/// Gives every dropout layer and every attention this rate. Returns whether the graph has any.
bool set_dropout_rates(Graph& graph, double rate);

/// Whether the graphs are equal, apart from their rates of dropout and the length of their texts.
bool is_same_network(const Graph& one, const Graph& other);

}  // namespace convoy
