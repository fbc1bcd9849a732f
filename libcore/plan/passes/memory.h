#pragma once

#include "plan/program.h"

namespace convoy {

/// Gives each tensor of the arena its offset. With `reuse`, tensors that are never needed together share space.
void place_tensors(Program& program, bool reuse);

}  // namespace convoy
