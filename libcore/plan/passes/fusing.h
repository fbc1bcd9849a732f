#pragma once

#include "plan/program.h"

namespace convoy {

/// Merges batch norms in inference, residual adds and clamps into the convolution or batch norm just before them.
void fuse_calls(Program& program);

}  // namespace convoy
