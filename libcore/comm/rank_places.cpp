#include "comm/rank_places.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "base/os/affinity.h"
#include "base/os/machine.h"
#include "comm/collectives.h"

namespace convoy {

std::vector<RankPlace> all_places(Communicator& ranks) {
  const CpuSet& cpus = allowed_cpus();
  const std::vector<std::string> hosts = all_texts(ranks, host_name());
  const std::vector<std::string> masks = all_texts(ranks, std::string(text_of(std::as_bytes(std::span(cpus)))));
  std::vector<RankPlace> places;
  for (size_t rank = 0; rank < hosts.size(); ++rank) {
    places.push_back({hosts[rank], std::vector<int>(masks[rank].size() / sizeof(int))});
    std::memcpy(places.back().cpus.data(), masks[rank].data(), masks[rank].size());
  }
  return places;
}

int core_share(const std::vector<RankPlace>& places, int rank, std::optional<double> quota) {
  const RankPlace& here = places.at(rank);
  std::map<int, int> users_of_cpu;
  int ranks_on_host = 0;
  for (const RankPlace& place : places) {
    if (place.host != here.host) continue;
    ++ranks_on_host;
    for (const int cpu : place.cpus) ++users_of_cpu[cpu];
  }
  double share = 0;
  for (const int cpu : here.cpus) share += 1.0 / users_of_cpu[cpu];
  if (quota) share = std::min(share, *quota / ranks_on_host);
  return static_cast<int>(share + 1e-6);  // three thirds must make one
}

}  // namespace convoy
