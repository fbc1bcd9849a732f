#pragma once

#include "data/encoding/preprocessing.h"
#include "onnx/export/builder.h"

// The work of libcore/data's encoders, and of reading a network's outputs, as nodes.

namespace convoy::onnx_export {

/// From the program's input, with values as they are in the user's files, to the network's.
Value encode_input(Builder& out, const Preprocessing& preprocessing);

/// From the network's outputs to numbers in the targets' own units.
Value decode_numbers(Builder& out, const Scaling& scaling, Value outputs);

}  // namespace convoy::onnx_export
