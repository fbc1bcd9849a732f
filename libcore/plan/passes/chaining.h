#pragma once

#include "plan/program.h"

namespace convoy {

/// Finds the plan's chains, for a worker with this much cache. The plan must have its segments.
void find_chains(Program& program, int64_t cache_bytes);

}  // namespace convoy
