#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/os/affinity.h"
#include "comm/rank_places.h"

namespace convoy {

/// What this rank may use of its host.
struct Placement {
  int threads = 1;
  bool has_own_cores = true;  ///< for all its threads, so that they may spin
  int ranks_on_host = 1;
  std::vector<std::string> hosts;  ///< in the order of their first ranks
  int local_rank = 0;              ///< among those of its host
  int fewest_threads = 1;          ///< of any rank; only find_placement() knows
  int cores = 1;                   ///< its share of the host's processors
  std::vector<CpuSet> pins;        ///< for each thread, or none; see choose_pins()
};

/// Divides each processor evenly among the ranks of its host that may use it. `threads` overrules the count, and
/// `quota` is the processors' worth of time that the host's ranks have between them.
Placement place_rank(const std::vector<RankPlace>& places, int rank, std::optional<double> quota,
                     std::optional<int> threads);

/// Collective. The above, for this job, and with `may_pin` its pins.
Placement find_placement(Communicator& ranks, std::optional<int> threads, bool may_pin = false);

}  // namespace convoy
