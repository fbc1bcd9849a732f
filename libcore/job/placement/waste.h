#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/os/allocation.h"
#include "comm/communicator.h"
#include "job/placement/placement.h"

// Ways of starting a job that give the right answer slowly: oversubscribed cores and unused nodes.

namespace convoy {

/// What one rank asks of its host, and what limits it.
struct RankLoad {
  int threads = 1;
  std::optional<double> quota;
};

/// One host's ranks, taken together.
struct HostLoad {
  std::string name;
  int ranks = 0;
  int threads = 0;
  int cores = 0;                ///< that at least one rank may run on
  std::optional<double> quota;  ///< processors' worth of time
};

/// The hosts, in the order of their first ranks. Both arguments are indexed by rank.
std::vector<HostLoad> load_by_host(const std::vector<RankPlace>& places, const std::vector<RankLoad>& loads);

/// At most one warning of each kind, each with its cure. `tool` is the name to use in a suggested command.
std::vector<std::string> find_waste(const std::vector<HostLoad>& hosts, const std::optional<Allocation>& allocation,
                                    std::string_view tool);

/// Collective. Rank 0 prints the above for this job. `threads` is how many this rank runs.
void warn_of_waste(Communicator& ranks, int threads, std::string_view tool);

}  // namespace convoy
