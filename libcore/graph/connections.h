#pragma once

#include <vector>

#include "base/error.h"
#include "graph/graph.h"

namespace convoy {

/// The values that each layer reads. Throws Error for the faults that a graph has whatever its input: no layers, a name
/// that is unknown or taken, a wrong number of inputs, or a layer that nothing reads.
std::vector<std::vector<ValueId>> connections_of(const Graph& graph);

/// The error, with the layer's name and op before its message.
Error at_layer(const Error& error, const Layer& layer);

}  // namespace convoy
