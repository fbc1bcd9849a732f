#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace convoy {

std::vector<std::string> preset_names();

/// The preset that `text` names, such as "cnn" or "mlp:64,64:tanh", still to be fitted; nothing if it names none.
/// Throws a usage Error if its settings are wrong.
std::optional<Graph> preset_graph(const std::string& text, const Shape& input_shape);

}  // namespace convoy
