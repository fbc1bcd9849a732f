#pragma once

#include "model/model.h"
#include "onnx/export/builder.h"

// ONNX nodes for the preprocessing that libcore/data's encoders do, and for decoding a network's outputs.

namespace convoy::onnx_export {

/// Adds the nodes that turn the program's inputs, with values as in the user's files, into the network's. Those are in
/// the order of Preprocessing::network_inputs().
Values encode_inputs(Builder& out, const ModelInfo& model);

/// Adds the nodes that turn the network's outputs into the values of output_ports().
Values decode_outputs(Builder& out, const ModelInfo& model, const Value& outputs);

}  // namespace convoy::onnx_export
