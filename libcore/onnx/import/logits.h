#pragma once

#include <string>
#include <vector>

#include "data/format/schema.h"
#include "onnx/import/draft_graph.h"

namespace convoy::onnx_import {

/// Finds a classifier's logits: the input of a final softmax or sigmoid over the channels of `output`, in the shape of
/// `output`. Returns `output` if there is no such layer. For two classes with the probabilities [1 - sigmoid(z),
/// sigmoid(z)], returns z. Adds to `notices` what was dropped. `picks_class` is Document::picks_class.
ValueId logits_of(DraftGraph& draft, ValueId output, TargetKind targets, bool picks_class,
                  std::vector<std::string>& notices);

}  // namespace convoy::onnx_import
