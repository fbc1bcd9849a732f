#pragma once

#include <string>
#include <vector>

#include "data/dataset.h"

namespace convoy {

/// Returns a weight for each of the model's `classes`, given `text`, the value of --class-weights. Only the ratios
/// matter, so the largest weight is scaled to 1. Throws a usage Error.
std::vector<float> choose_class_weights(const std::string& text, const Targets& classes, const Dataset& data);

}  // namespace convoy
