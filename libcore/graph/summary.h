#pragma once

#include <string>

#include "graph/graph.h"

namespace convoy {

/// A table of the layers with their shapes, parameters and arithmetic, for people.
std::string layer_table(const Graph& graph);

/// Floating-point operations for one sample, in the dense and convolution layers.
int64_t forward_flops(const Graph& graph);

}  // namespace convoy
