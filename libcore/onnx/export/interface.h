#pragma once

#include "model/model.h"
#include "onnx/export/onnx_program.h"

// The inputs, outputs and metadata of an exported file, as convoy-export-onnx(1) describes them.

namespace convoy::onnx_export {

Port input_port(const Preprocessing& preprocessing);

/// `logits` and `probabilities` for a classifier, and otherwise `prediction`.
std::vector<Port> output_ports(const Preprocessing& preprocessing);

/// The metadata for those who run the file, such as the names of its classes and columns. Each value is JSON.
Metadata metadata_of(const ModelInfo& info);

}  // namespace convoy::onnx_export
