#pragma once

#include "plan/program.h"

namespace convoy {

/// Fuses residual adds, clamps and (in inference) batch norms into the convolution or batch norm just before them; see
/// Fusion.
void fuse_calls(Program& program);

}  // namespace convoy
