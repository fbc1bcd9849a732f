#pragma once

#include "plan/program.h"

namespace convoy {

/// Walks a plan without running it. Throws std::logic_error if a tensor has the wrong size, is read before it is
/// written or pooled or after its space was taken, or if a bucket is exchanged before its gradients are complete.
void verify(const Program& program);

}  // namespace convoy
