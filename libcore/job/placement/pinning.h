#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/os/affinity.h"
#include "job/placement/placement.h"

namespace convoy {

/// The processors of each of a rank's threads, which no other thread of the job gets. Threads that follow each other
/// are neighbours, and no core has two while another has none. `threads` has every rank's count, `cpus` describes this
/// rank's mask, and `quota` is as for place_rank().
///
/// Empty where a pinned thread could be kept from an idle core: if the ranks that share the mask have more threads than
/// its processors, or fewer than its cores, since another job may be meant to have the rest; if masks overlap in part;
/// or if the quota is less than the host's ranks have in their masks.
std::vector<CpuSet> choose_pins(const std::vector<RankPlace>& places, std::span<const int> threads, int rank,
                                std::vector<CpuPlace> cpus, std::optional<double> quota);

}  // namespace convoy
