#pragma once

#include <vector>

#include "onnx/import/draft_graph.h"

// Simplifications of a DraftGraph. Both rewrite layers in place, so values keep their ids. Layers that are replaced
// stay in the draft, unread.

namespace convoy::onnx_import {

/// Replaces each activation that the exporter wrote as arithmetic, such as x * sigmoid(x), by one layer.
void merge_activations(DraftGraph& draft, const std::vector<ValueId>& results);

/// Turns a constant that is added after a dense layer or a convolution into that layer's bias. Likewise turns constants
/// that scale and shift a norm's channels into its weight and bias.
void absorb_constants(DraftGraph& draft, ValueId result);

}  // namespace convoy::onnx_import
