#pragma once

#include "model/safetensors.h"

// An exported file holds the metadata of the model that it was made from, so that convoy can read it back as that
// model.

namespace convoy {

namespace onnx {
class Model;
}

/// Call it once the file's graph is complete.
void record_origin(const Metadata& origin, onnx::Model& file);

/// Empty if there is none, or if the graph has been changed since, so that it may compute something else.
Metadata recorded_origin(const onnx::Model& file);

}  // namespace convoy
