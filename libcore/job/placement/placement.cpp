#include "job/placement/placement.h"

#include <algorithm>

#include "base/os/allocation.h"
#include "base/os/machine.h"
#include "comm/collectives.h"
#include "job/placement/pinning.h"

namespace convoy {
namespace {

/// Collective. The cores that the scheduler gave the job on this rank's host, or 0. Slurm tells each host its own
/// count. PBS and Grid Engine give every host's count to the job script, and so to rank 0.
int cores_granted_here(Communicator& ranks, const std::vector<RankPlace>& places) {
  std::vector<int> granted;
  for (const RankPlace& place : places) granted.push_back(granted_cores(place.host));
  const int own = granted[ranks.rank()];
  broadcast_all(ranks, granted);
  return own > 0 ? own : granted[ranks.rank()];
}

}  // namespace

Placement place_rank(const std::vector<RankPlace>& places, int rank, std::optional<double> quota,
                     std::optional<int> threads) {
  const RankPlace& here = places.at(rank);
  std::vector<std::string> hosts;
  for (const RankPlace& place : places) {
    if (std::ranges::count(hosts, place.host) == 0) hosts.push_back(place.host);
  }
  const int cores = core_share(places, rank, quota);
  const int chosen = threads.value_or(std::max(cores, 1));
  const auto earlier = std::ranges::count(std::span(places).first(rank), here.host, &RankPlace::host);
  return {.threads = chosen,
          .has_own_cores = chosen <= cores,
          .ranks_on_host = static_cast<int>(std::ranges::count(places, here.host, &RankPlace::host)),
          .hosts = hosts,
          .local_rank = static_cast<int>(earlier),
          .cores = cores};
}

Placement find_placement(Communicator& ranks, std::optional<int> threads, bool may_pin) {
  const std::vector<RankPlace> places = all_places(ranks);
  std::optional<double> quota = cpu_quota();
  if (const double granted = cores_granted_here(ranks, places); granted > 0 && !threads)
    quota = std::min(granted, quota.value_or(granted));
  Placement placement = place_rank(places, ranks.rank(), quota, threads);
  const std::vector<int> all_threads = all_values(ranks, placement.threads);
  placement.fewest_threads = std::ranges::min(all_threads);
  if (may_pin && placement.has_own_cores)
    placement.pins = choose_pins(places, all_threads, ranks.rank(), cpu_places(allowed_cpus()), quota);
  return placement;
}

}  // namespace convoy
