#pragma once

#include <string>

#include "graph/graph.h"

// Describes a graph's size, for reports.

namespace convoy {

/// A printable table of the layers, with their output shapes, parameter counts and FLOPs.
std::string layer_table(const Graph& graph);

/// The floating-point operations of one sample's forward pass. Only dense layers and convolutions count.
int64_t forward_flops(const Graph& graph);

}  // namespace convoy
