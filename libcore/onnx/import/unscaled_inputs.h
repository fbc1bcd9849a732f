#pragma once

#include "onnx/import/draft_graph.h"
#include "onnx/import/onnx_network.h"

namespace convoy::onnx_import {

/// The draft's inputs that hold booleans, that lead to an embedding's indices, or that reach `result` only as masks.
std::vector<UnscaledInput> unscaled_inputs(const Document& document, const DraftGraph& draft, ValueId result);

}  // namespace convoy::onnx_import
