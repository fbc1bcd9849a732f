#include "job/placement/waste.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/io/console.h"
#include "base/os/machine.h"
#include "base/text.h"
#include "comm/collectives.h"

namespace convoy {
namespace {

std::string cure_for_crowding(const HostLoad& host, int cores) {
  if (host.ranks <= cores) return fmt::format("use `--threads {}`, or leave it out", cores / host.ranks);
  return fmt::format("start at most {} there{}", count_text(cores, "rank"),
                     host.threads > host.ranks ? ", and leave out --threads" : "");
}

std::optional<std::string> oversubscribed_cores(const HostLoad& host) {
  const int cores = host.quota && *host.quota < host.cores ? std::max(1, static_cast<int>(*host.quota)) : host.cores;
  if (host.threads <= cores) return std::nullopt;
  return fmt::format("cores are oversubscribed on {}: {} in {} take turns on {}{}, which is slow; {}", host.name,
                     count_text(host.threads, "thread"), count_text(host.ranks, "rank"), count_text(cores, "core"),
                     cores < host.cores ? " (the control group's quota)" : "", cure_for_crowding(host, cores));
}

/// Describes the first host that is oversubscribed, and counts the rest.
std::optional<std::string> crowded_hosts(const std::vector<HostLoad>& hosts) {
  std::vector<std::string> faults;
  for (const HostLoad& host : hosts) {
    if (std::optional<std::string> fault = oversubscribed_cores(host)) faults.push_back(std::move(*fault));
  }
  if (faults.empty()) return std::nullopt;
  if (faults.size() == 1) return faults.front();
  return fmt::format("{} (likewise on {})", faults.front(), count_text(std::ssize(faults) - 1, "other host"));
}

std::optional<std::string> unused_nodes(const std::vector<HostLoad>& hosts, const std::optional<Allocation>& allocation,
                                        std::string_view tool) {
  if (!allocation || std::ssize(hosts) >= allocation->nodes) return std::nullopt;
  const bool alone = hosts.size() == 1 && hosts.front().ranks == 1;
  return fmt::format(
      "nodes are unused: {} gave the job {} nodes ({}), but {}; start it with "
      "`mpirun {}--map-by ppr:1:node convoy {} ...`",
      allocation->scheduler, allocation->nodes, allocation->variable,
      alone ? std::string("it is one process") : fmt::format("its ranks are on {}", hosts.size()),
      allocation->mpirun_flags, tool);
}

}  // namespace

std::vector<HostLoad> load_by_host(const std::vector<RankPlace>& places, const std::vector<RankLoad>& loads) {
  std::vector<HostLoad> hosts;
  std::map<std::string, size_t> index_of;
  std::map<std::string, std::set<int>> cpus_of;
  for (size_t rank = 0; rank < places.size(); ++rank) {
    const RankPlace& place = places[rank];
    const RankLoad& load = loads.at(rank);
    if (index_of.try_emplace(place.host, hosts.size()).second) {
      hosts.push_back({.name = place.host, .quota = load.quota});
    }
    HostLoad& host = hosts[index_of[place.host]];
    cpus_of[place.host].insert(place.cpus.begin(), place.cpus.end());
    ++host.ranks;
    host.threads += load.threads;
    host.cores = static_cast<int>(cpus_of[place.host].size());
  }
  return hosts;
}

std::vector<std::string> find_waste(const std::vector<HostLoad>& hosts, const std::optional<Allocation>& allocation,
                                    std::string_view tool) {
  std::vector<std::string> warnings;
  for (const std::optional<std::string>& warning : {unused_nodes(hosts, allocation, tool), crowded_hosts(hosts)}) {
    if (warning) warnings.push_back(*warning);
  }
  return warnings;
}

void warn_of_waste(Communicator& ranks, int threads, std::string_view tool) {
  const std::vector<RankPlace> places = all_places(ranks);
  std::vector<RankLoad> loads{{threads, cpu_quota()}};
  append_on_root(ranks, loads);
  if (!ranks.is_root()) return;
  const std::optional<Allocation> allocation = find_allocation(process_environment);
  for (const std::string& warning : find_waste(load_by_host(places, loads), allocation, tool)) warn(warning);
}

}  // namespace convoy
