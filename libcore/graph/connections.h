#pragma once

#include <vector>

#include "base/error.h"
#include "graph/graph.h"

// Resolves the names by which a graph's layers refer to each other.

namespace convoy {

/// If the graph does not declare its inputs, makes an input of each name in `offered` that its layers read.
void declare_inputs(Graph& graph, const std::vector<std::string>& offered);

/// Returns, for each layer, the values that the layer reads. Throws Error for the faults that need no shapes to find:
/// too few or too many layers, an unknown or duplicate name, a wrong number of inputs, or a layer that nothing reads.
std::vector<std::vector<ValueId>> connections_of(const Graph& graph);

/// Returns `error` with the layer's name and op put before its message.
Error at_layer(const Error& error, const Layer& layer);

}  // namespace convoy
