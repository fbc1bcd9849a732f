#pragma once

#include <vector>

#include "base/os/affinity.h"

namespace convoy {

/// Groups processors by their core. Cores that share a cache, a NUMA node or a package come next to each other. Returns
/// nothing if hwloc does not know some processor's core.
std::vector<CpuSet> cores_among(const CpuSet& cpus);

}  // namespace convoy
