#pragma once

#include "plan/program.h"

namespace convoy {

/// Checks a program without running it. Throws std::logic_error if a tensor has the wrong size, or is read before it is
/// written, before its batch-norm sync or after its memory was reused. Also throws if a bucket is reduced before its
/// gradients are complete.
void verify(const Program& program);

}  // namespace convoy
