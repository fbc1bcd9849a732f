#pragma once

#include "model/model.h"
#include "onnx/export/builder.h"

namespace convoy::onnx_export {

/// Each of a model's tensors, by its name in the model file.
using Weights = std::map<std::string, Value>;

/// Call it before anything else is added, so that the tensors keep their names. Warns of one that has a port's.
Weights add_weights(Builder& out, const Model& model);

/// Adds the layers as they run in inference, and returns the last one's output.
Value add_network(Builder& out, const Graph& graph, const Weights& weights, const Value& input);

}  // namespace convoy::onnx_export
