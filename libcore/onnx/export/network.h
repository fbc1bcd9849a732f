#pragma once

#include "model/model.h"
#include "onnx/export/builder.h"

namespace convoy::onnx_export {

/// The ONNX value of each of a model's tensors, by the tensor's name in the model file.
using Weights = std::map<std::string, Value>;

/// Adds the model's tensors as initializers. Call it before adding anything else, so that the tensors keep their names.
/// Warns if a tensor has to be renamed because a port has its name.
Weights add_weights(Builder& out, const Model& model);

/// Adds the layers as they run in inference, and returns the last one's output. `inputs` are in the graph's order.
/// `channels_last` asks for the output as [sample, ..., channel].
Value add_network(Builder& out, const Graph& graph, const Weights& weights, const Values& inputs, bool channels_last);

}  // namespace convoy::onnx_export
