#include "job/placement/placement.h"

#include <algorithm>
#include <set>

#include "base/os/allocation.h"
#include "base/os/machine.h"
#include "base/shape.h"
#include "comm/collectives.h"
#include "job/placement/topology.h"

namespace convoy {
namespace {

/// `threads` must lie between the number of cores and the number of their processors. A thread that is alone on a core
/// gets all of the core's processors, so that two such jobs do not both land on the first one.
std::vector<CpuSet> deal_cores(const std::vector<CpuSet>& cores, int64_t threads) {
  std::vector<int64_t> tenants(cores.size());
  for (size_t core = 0; threads > 0; core = (core + 1) % cores.size()) {
    if (tenants[core] == std::ssize(cores[core])) continue;
    ++tenants[core];
    --threads;
  }
  std::vector<CpuSet> pins;
  for (size_t core = 0; core < cores.size(); ++core) {
    for (int64_t tenant = 0; tenant < tenants[core]; ++tenant) {
      const Range own = Range{0, std::ssize(cores[core])}.part(tenant, tenants[core]);
      pins.emplace_back(cores[core].begin() + own.begin, cores[core].begin() + own.end);
    }
  }
  return pins;
}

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

std::vector<CpuSet> choose_pins(const std::vector<RankPlace>& places, std::span<const int> threads, int rank,
                                const std::vector<CpuSet>& cores, std::optional<double> quota) {
  const RankPlace& here = places.at(rank);
  std::set<int> cpus_of_host;
  int64_t sharing = 0;  // threads in this mask
  int64_t earlier = 0;
  for (int other = 0; other < std::ssize(places); ++other) {
    const RankPlace& place = places[other];
    if (place.host != here.host) continue;
    cpus_of_host.insert(place.cpus.begin(), place.cpus.end());
    if (std::ranges::find_first_of(place.cpus, here.cpus) == place.cpus.end()) continue;
    if (place.cpus != here.cpus) return {};
    if (other == rank) earlier = sharing;
    sharing += threads[other];
  }
  if (sharing > std::ssize(here.cpus) || (quota && *quota < static_cast<double>(cpus_of_host.size()))) return {};
  if (cores.empty() || sharing < std::ssize(cores)) return {};
  const std::vector<CpuSet> pins = deal_cores(cores, sharing);
  return {pins.begin() + earlier, pins.begin() + earlier + threads[rank]};
}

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
    placement.pins = choose_pins(places, all_threads, ranks.rank(), cores_among(allowed_cpus()), quota);
  return placement;
}

}  // namespace convoy
