#pragma once

#include "data/encoding/preprocessing.h"
#include "onnx/export/builder.h"

// ONNX nodes for the preprocessing that libcore/data's encoders do, and for decoding a network's outputs.

namespace convoy::onnx_export {

/// Adds the nodes that turn the program's input, with values as in the user's files, into the network's input.
Value encode_input(Builder& out, const Preprocessing& preprocessing);

/// Adds the nodes that turn the network's outputs into numbers in the targets' own units.
Value decode_numbers(Builder& out, const Scaling& scaling, Value outputs);

}  // namespace convoy::onnx_export
