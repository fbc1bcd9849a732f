#pragma once

#include "model/model.h"
#include "onnx/export/onnx_program.h"

// The inputs, outputs and metadata of an exported file, as convoy-export-onnx(1) describes them.

namespace convoy::onnx_export {

/// A port for each stored input, under its name unless an output has that. Text has text_ports().
std::vector<Port> input_ports(const ModelInfo& info);

/// `logits` and `probabilities` for classes and labels, `logits` for next tokens, and otherwise `prediction`.
std::vector<Port> output_ports(const ModelInfo& info);

/// The metadata for those who run the file, such as the names of its classes and columns. Each value is JSON.
Metadata metadata_of(const ModelInfo& info);

}  // namespace convoy::onnx_export
