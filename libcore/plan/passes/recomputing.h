#pragma once

#include "plan/program.h"

namespace convoy {

/// Recomputes some outputs in the backward pass, from inputs that are kept for that pass anyway. This applies to a
/// batch norm, where it saves both memory and memory traffic, and to a convolution whose output is a large share of the
/// memory but a small share of the work.
void recompute_outputs(Program& program);

}  // namespace convoy
