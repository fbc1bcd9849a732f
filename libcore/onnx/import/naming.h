#pragma once

#include "onnx/import/draft_graph.h"
#include "onnx/import/onnx_network.h"

namespace convoy::onnx_import {

/// Names the draft's layers that lead to `result` and their tensors, and copies them into `network`. If several layers
/// read one tensor, each gets its own copy.
void name_and_copy(const DraftGraph& draft, ValueId result, Budget& budget, OnnxNetwork& network);

}  // namespace convoy::onnx_import
