#pragma once

#include "plan/plan.h"

namespace convoy {

/// Makes a batch norm's output again for the backward pass, from the input that is kept for it anyway. That spares both
/// the memory and a trip to it.
void recompute_norm_outputs(Plan& plan);

}  // namespace convoy
