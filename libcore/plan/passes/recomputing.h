#pragma once

#include "plan/program.h"

namespace convoy {

/// Makes some outputs again for the backward pass, from inputs that are kept for it anyway: a batch norm's, which
/// spares both the memory and a trip to it, and a convolution's that is a large share of the memory but not of the
/// work.
void recompute_outputs(Program& program);

}  // namespace convoy
