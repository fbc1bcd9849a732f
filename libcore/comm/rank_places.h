#pragma once

#include <optional>
#include <string>
#include <vector>

#include "comm/communicator.h"

namespace convoy {

/// Where one rank runs.
struct RankPlace {
  std::string host;
  std::vector<int> cpus;  ///< the processors that the rank may run on
};

/// Collective. Returns every rank's place on every rank.
std::vector<RankPlace> all_places(Communicator& ranks);

/// The whole cores that `rank` gets if each processor is divided evenly among the ranks that may use it. `quota` is the
/// CPU time that the host's ranks may use together, counted in processors.
int core_share(const std::vector<RankPlace>& places, int rank, std::optional<double> quota);

}  // namespace convoy
