#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/os/affinity.h"
#include "job/placement/placement.h"

namespace convoy {

/// Returns, for each thread of `rank`, the processors to pin it to. No two threads of the job share a processor,
/// consecutive threads are neighbours, and no core gets two threads while another has none. `threads` has every rank's
/// thread count, `cpus` describes this rank's affinity mask, and `quota` is as for place_rank().
///
/// Returns no pins if pinning could keep a thread from an idle core. That is so if the ranks that share the mask have
/// more threads than its processors, or fewer than its cores (another job may be meant to have the rest); if masks
/// overlap in part; or if the quota is less than the processors in the masks of the host's ranks.
std::vector<CpuSet> choose_pins(const std::vector<RankPlace>& places, std::span<const int> threads, int rank,
                                std::vector<CpuPlace> cpus, std::optional<double> quota);

}  // namespace convoy
