#pragma once

#include <string>
#include <vector>

#include "data/dataset.h"

namespace convoy {

/// The weights that `--class-weights text` gives to the model's `classes` for training on `data`. Only their ratios
/// count, so the largest is made 1. Throws a usage Error.
std::vector<float> choose_class_weights(const std::string& text, const Targets& classes, const Dataset& data);

}  // namespace convoy
