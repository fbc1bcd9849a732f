#include "comm/waste.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/console.h"
#include "base/function_ref.h"
#include "base/machine.h"
#include "base/text.h"
#include "comm/collectives.h"
#include "comm/launch.h"

namespace convoy {
namespace {

int within_quota(int cores, const HostLoad& host) {
  return host.quota && *host.quota < cores ? std::max(1, static_cast<int>(*host.quota)) : cores;
}

/// What the job may use of the host. A scheduler without cpusets leaves other jobs' cores within reach.
int rightful_cores(const HostLoad& host, std::optional<int> granted) {
  const int cores = within_quota(host.cores_before_binding, host);
  return std::min(cores, granted.value_or(cores));
}

std::optional<std::string> idle_cores(const HostLoad& host, std::optional<int> granted) {
  const int rightful = rightful_cores(host, granted);
  const int threads_if_freed = rightful / host.ranks;
  if (host.threads_given || threads_if_freed * host.ranks <= host.cores) return std::nullopt;
  const bool would_take_too_many = rightful < within_quota(host.cores_before_binding, host);
  return fmt::format(
      "cores are idle on {}: mpirun bound {} to {} of the job's {} cores; give mpirun `--bind-to none`{}", host.name,
      count_text(host.ranks, "rank"), host.cores, rightful,
      would_take_too_many ? fmt::format(", and convoy `--threads {}`", threads_if_freed) : "");
}

std::string cure_for_crowding(const HostLoad& host, int cores, std::optional<int> granted) {
  if (host.threads <= rightful_cores(host, granted)) return "give mpirun `--bind-to none`";
  if (host.ranks <= cores) return fmt::format("use `--threads {}`, or leave it out", cores / host.ranks);
  return fmt::format("start at most {} there{}", count_text(cores, "rank"),
                     host.threads > host.ranks ? ", and leave out --threads" : "");
}

std::optional<std::string> oversubscribed_cores(const HostLoad& host, std::optional<int> granted) {
  const int cores = within_quota(host.cores, host);
  if (host.threads <= cores) return std::nullopt;
  return fmt::format("cores are oversubscribed on {}: {} in {} take turns on {}{}, which is slow; {}", host.name,
                     count_text(host.threads, "thread"), count_text(host.ranks, "rank"), count_text(cores, "core"),
                     cores < host.cores ? " (the control group's quota)" : "", cure_for_crowding(host, cores, granted));
}

/// Describes the first host that has a fault, and counts the rest.
std::optional<std::string> first_of_hosts(const std::vector<HostLoad>& hosts,
                                          FunctionRef<std::optional<std::string>(const HostLoad&)> fault_of) {
  std::vector<std::string> faults;
  for (const HostLoad& host : hosts) {
    if (std::optional<std::string> fault = fault_of(host)) faults.push_back(std::move(*fault));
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
      "`mpirun {}--map-by ppr:1:node --bind-to none convoy {} ...`",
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
      hosts.push_back({.name = place.host, .cores_before_binding = load.cores_before_binding, .quota = load.quota});
    }
    HostLoad& host = hosts[index_of[place.host]];
    cpus_of[place.host].insert(place.cpus.begin(), place.cpus.end());
    ++host.ranks;
    host.threads += load.threads;
    host.threads_given |= load.threads_given;
    host.cores = static_cast<int>(cpus_of[place.host].size());
    host.cores_before_binding = std::min(host.cores_before_binding, load.cores_before_binding);
  }
  return hosts;
}

std::vector<std::string> find_waste(const std::vector<HostLoad>& hosts, const std::optional<Allocation>& allocation,
                                    std::string_view tool) {
  const std::optional<int> granted = allocation ? allocation->cores_per_node : std::nullopt;
  std::vector<std::string> warnings;
  for (const std::optional<std::string>& warning :
       {unused_nodes(hosts, allocation, tool),
        first_of_hosts(hosts, [&](const HostLoad& host) { return idle_cores(host, granted); }),
        first_of_hosts(hosts, [&](const HostLoad& host) { return oversubscribed_cores(host, granted); })}) {
    if (warning) warnings.push_back(*warning);
  }
  return warnings;
}

void warn_of_waste(Communicator& ranks, std::optional<int> threads, std::string_view tool) {
  const std::vector<RankPlace> places = all_places(ranks);
  const std::optional<double> quota = cpu_quota();
  std::vector<RankLoad> loads{
      {place_rank(places, ranks.rank(), quota, threads).threads, threads.has_value(), cores_before_binding(), quota}};
  append_on_root(ranks, loads);
  if (!ranks.is_root()) return;
  const std::optional<Allocation> allocation = find_allocation(process_environment);
  for (const std::string& warning : find_waste(load_by_host(places, loads), allocation, tool)) warn(warning);
}

}  // namespace convoy
