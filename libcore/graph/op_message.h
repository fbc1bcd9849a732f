#pragma once

#include "graph/op.h"

// An op as the `op` field of a Layer in formats/graph.proto.

namespace convoy {

namespace graph {
class Layer;
}

constexpr const char* kGraphHint = "convoy-models(7) lists the layers and their settings";

/// Throws Error if a setting cannot be read. Whether it makes sense is for output_shape() to say.
Op read_op(const graph::Layer& layer);

void write_op(const Op& op, graph::Layer& layer);

}  // namespace convoy
