#pragma once

#include "plan/program.h"

namespace convoy {

/// Assigns each activation its offset in Space::Arena or Space::Piece. With `reuse`, tensors whose lifetimes do not
/// overlap share memory.
void place_tensors(Program& program, bool reuse);

}  // namespace convoy
