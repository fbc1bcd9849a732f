#pragma once

#include <cstdint>
#include <string>
#include <vector>

// Weights that convoy did not write do not name their classes. Other frameworks put classes whose names are numbers in
// one of two orders: by value, or as text (0, 1, 10, 11, 2), which is how torchvision and Keras sort folders.

namespace convoy {

/// Returns `names` sorted by value if they are sorted as text, and as text if they are sorted by value. Names that are
/// in both orders, or in neither, are returned unchanged.
std::vector<std::string> other_class_order(const std::vector<std::string>& names);

/// Whether other_class_order() would make the model right on most samples of the classes that it moves. `confusion`
/// counts [true][predicted] in the order of `names`, or is empty.
bool fits_other_class_order(const std::vector<std::string>& names, const std::vector<std::vector<int64_t>>& confusion);

}  // namespace convoy
