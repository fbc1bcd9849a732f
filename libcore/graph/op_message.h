#pragma once

#include "graph/op.h"

// Converts between an Op and the `op` field of a Layer message in formats/graph.proto.

namespace convoy {

namespace graph {
class Layer;
}

constexpr const char* kGraphHint = "convoy-models(7) lists the layers and their settings";

/// Throws Error if a setting cannot be read. output_shape() checks whether the settings are valid.
Op read_op(const graph::Layer& layer);

void write_op(const Op& op, graph::Layer& layer);

}  // namespace convoy
