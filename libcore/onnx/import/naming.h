#pragma once

#include "onnx/import/draft.h"
#include "onnx/import/onnx_network.h"

namespace convoy::onnx_import {

/// Gives `network` the layers that lead to `result` and their tensors, all with names. Each layer has its own copy of a
/// tensor that several read.
void name_and_copy(const Draft& draft, ValueId result, Budget& budget, OnnxNetwork& network);

}  // namespace convoy::onnx_import
