#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"

// The built-in networks that --model can name.

namespace convoy {

std::vector<std::string> preset_names();

/// Returns the preset that `text` names, such as "cnn" or "mlp:64,64:tanh", or nothing if it names none. The graph
/// still needs fit_graph(). Throws a usage Error if the preset's settings are invalid.
std::optional<Graph> preset_graph(const std::string& text, const Shape& input_shape);

}  // namespace convoy
