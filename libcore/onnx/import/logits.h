#pragma once

#include <string>
#include <vector>

#include "onnx/import/draft.h"

namespace convoy::onnx_import {

/// The layer before a last softmax or sigmoid over the whole output, as a row; or `output` if there is none. The
/// probabilities of two classes, [1 - sigmoid(z), sigmoid(z)], give z. What was dropped is added to `notices`.
/// `picks_class` is that of the Document.
ValueId logits_of(Draft& draft, ValueId output, bool picks_class, std::vector<std::string>& notices);

}  // namespace convoy::onnx_import
