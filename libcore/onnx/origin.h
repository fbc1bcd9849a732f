#pragma once

#include "model/safetensors.h"

// An exported ONNX file holds its "origin": the metadata of the convoy model that it was made from. With that, convoy
// can read the file back as the same model.

namespace convoy {

namespace onnx {
class Model;
}

/// Stores `origin` in `file`, with a hash of the graph. Call it once the file's graph is complete.
void record_origin(const Metadata& origin, onnx::Model& file);

/// The file's origin. Empty if it has none, or if its graph has changed since the export and so may compute something
/// else.
Metadata recorded_origin(const onnx::Model& file);

}  // namespace convoy
