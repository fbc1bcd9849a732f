#pragma once

#include <vector>

#include "onnx/import/draft.h"

// Both rewrite layers in place, so values keep their ids, and the layers that they replace are no longer read.

namespace convoy::onnx_import {

/// Makes one layer of each activation that was spelt out, such as x * sigmoid(x).
void merge_activations(Draft& draft, const std::vector<ValueId>& results);

/// Makes a bias of a constant that is added after a dense layer or a convolution, and a norm's weight and bias of those
/// that scale and shift its channels.
void absorb_constants(Draft& draft, ValueId result);

}  // namespace convoy::onnx_import
