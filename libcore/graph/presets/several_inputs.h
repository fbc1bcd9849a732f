#pragma once

#include "graph/graph.h"

namespace convoy {

/// Builds the preset `text` for samples of any number of `inputs`; nothing if `text` names no preset.
///
/// A perceptron takes all the inputs flattened and joined. Any other preset takes the first input that is not a row,
/// with those of the same extent as further channels. The rest are flattened, and join the features before the head;
/// or, in a preset with outputs for each pixel, they shift the channels of the first layer.
std::optional<Graph> preset_for_inputs(const std::string& text, const std::vector<NamedShape>& inputs);

}  // namespace convoy
