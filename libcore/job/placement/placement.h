#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/os/affinity.h"
#include "comm/rank_places.h"

namespace convoy {

/// Returns, for each thread of `rank`, the processors to pin it to. No two threads of the job share a processor,
/// consecutive threads are neighbours, and no core gets two threads while another has none. `threads` has every rank's
/// thread count, `cores` are the cores_among() this rank's mask, and `quota` is as for place_rank().
///
/// Returns no pins if pinning could keep a thread from an idle core. That is so if the ranks that share the mask have
/// more threads than its processors, or fewer than its cores (another job may be meant to have the rest); if masks
/// overlap in part; or if the quota is less than the processors in the masks of the host's ranks.
std::vector<CpuSet> choose_pins(const std::vector<RankPlace>& places, std::span<const int> threads, int rank,
                                const std::vector<CpuSet>& cores, std::optional<double> quota);

/// What this rank may use of its host.
struct Placement {
  int threads = 1;
  bool has_own_cores = true;  ///< every thread has a core, so the threads may spin
  int ranks_on_host = 1;
  std::vector<std::string> hosts;  ///< the job's hosts, in the order of their first ranks
  int local_rank = 0;              ///< this rank's index among the ranks of its host
  int fewest_threads = 1;          ///< the least `threads` of any rank; only find_placement() sets it
  int cores = 1;                   ///< this rank's share of the host's processors
  std::vector<CpuSet> pins;        ///< by thread, or empty; see choose_pins()
};

/// Divides each processor evenly among the ranks of its host that may use it. `threads` overrides the resulting thread
/// count. `quota` is the CPU time that the host's ranks may use together, counted in processors.
Placement place_rank(const std::vector<RankPlace>& places, int rank, std::optional<double> quota,
                     std::optional<int> threads);

/// Collective. Calls place_rank() for this rank of the job and, if `may_pin` is set, choose_pins().
Placement find_placement(Communicator& ranks, std::optional<int> threads, bool may_pin = false);

}  // namespace convoy
