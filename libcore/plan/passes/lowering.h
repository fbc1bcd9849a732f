#pragma once

#include "plan/program.h"

namespace convoy {

/// The calls of the forward pass, the loss and, in training, the backward pass, as the ops' signatures give them.
/// Tensors in the arena have their sizes, and are not placed yet.
Program lower(const Graph& graph, const Loss& loss, const PlanOptions& options);

}  // namespace convoy
