#pragma once

#include <optional>
#include <string>

#include "graph/graph.h"

namespace convoy {

/// The residual network of this name, such as "resnet18", with torchvision's layer names; nothing if there is none.
std::optional<Graph> resnet_graph(const std::string& name);

}  // namespace convoy
