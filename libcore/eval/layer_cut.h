#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/model.h"

namespace convoy {

/// Makes `layer` the last of the model's network, by dropping the layers, weights and inputs that it does not depend
/// on. Returns the indices of the network's inputs that are left, or nothing if the layer was the last already. A model
/// that was cut gives no predictions, and takes `data` whatever its classes are. Throws a usage Error if there is no
/// such layer.
std::optional<std::vector<size_t>> cut_at_layer(Model& model, const std::string& layer, const Dataset& data);

}  // namespace convoy
