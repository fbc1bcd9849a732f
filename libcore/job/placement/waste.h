#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/allocation.h"
#include "comm/communicator.h"
#include "job/placement/placement.h"

// Warns of jobs that were started in a way that makes them slow: on oversubscribed cores, or with nodes left unused.

namespace convoy {

/// One rank's thread count, and the CPU quota of its control group.
struct RankLoad {
  int threads = 1;
  std::optional<double> quota;
};

/// One host's ranks, taken together.
struct HostLoad {
  std::string name;
  int ranks = 0;
  int threads = 0;
  int cores = 0;                ///< processors that at least one rank may run on
  std::optional<double> quota;  ///< the limit on CPU time, counted in processors
};

/// Totals the ranks' loads by host, in the order of the hosts' first ranks. Both arguments are indexed by rank.
std::vector<HostLoad> load_by_host(const std::vector<RankPlace>& places, const std::vector<RankLoad>& loads);

/// Returns at most one warning of each kind, each with a suggested fix. `tool` is the name to use in a suggested
/// command.
std::vector<std::string> find_waste(const std::vector<HostLoad>& hosts, const std::optional<Allocation>& allocation,
                                    std::string_view tool);

/// Collective. Rank 0 prints the warnings of find_waste() for this job. `threads` is this rank's thread count.
void warn_of_waste(Communicator& ranks, int threads, std::string_view tool);

}  // namespace convoy
