#pragma once

#include "plan/program.h"

namespace convoy {

/// Fills in Program::chains, for a worker with `cache_bytes` of cache. The program must already have its segments.
void find_chains(Program& program, int64_t cache_bytes);

}  // namespace convoy
