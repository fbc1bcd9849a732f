#pragma once

#include "plan/program.h"

namespace convoy {

/// Returns a Program with the calls of the forward pass, the loss and, in training, the backward pass, derived from the
/// ops' signatures. Tensors in the arena have their sizes, but no offsets until place_tensors().
Program lower(const Graph& graph, const Loss& loss, const PlanOptions& options);

}  // namespace convoy
