#pragma once

#include "plan/plan.h"

namespace convoy {

/// Finds the plan's chains, for a worker with this much cache. The plan must have its segments.
void find_chains(Plan& plan, int64_t cache_bytes);

}  // namespace convoy
