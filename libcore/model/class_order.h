#pragma once

#include <cstdint>
#include <string>
#include <vector>

// Weights from elsewhere do not name their outputs. Classes that are numbers have two usual orders there: by value, and
// as text (0, 1, 10, 11, 2), which is how torchvision and Keras sort folders.

namespace convoy {

/// `names` in whichever of the two orders they are not in. They stay as they are if they are in both, or in neither.
std::vector<std::string> other_class_order(const std::vector<std::string>& names);

/// Whether the other order makes the model right on most of the samples whose class it moves. `confusion` counts
/// [true][predicted] in the order of `names`, or is empty.
bool fits_other_class_order(const std::vector<std::string>& names, const std::vector<std::vector<int64_t>>& confusion);

}  // namespace convoy
