#pragma once

#include "model/model.h"
#include "onnx/export/onnx_program.h"

// What an exported file tells those who run it. man/convoy-export-onnx.1.md is the guide.

namespace convoy::onnx_export {

Port input_port(const Preprocessing& preprocessing);

/// `logits` and `probabilities`, or `prediction`.
std::vector<Port> output_ports(const Preprocessing& preprocessing);

/// Each value is JSON.
Metadata metadata_of(const ModelInfo& info);

}  // namespace convoy::onnx_export
