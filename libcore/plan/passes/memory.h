#pragma once

#include "plan/plan.h"

namespace convoy {

/// Gives each tensor of the arena its offset. With `reuse`, tensors that are never needed together share space.
void place_tensors(Plan& plan, bool reuse);

}  // namespace convoy
