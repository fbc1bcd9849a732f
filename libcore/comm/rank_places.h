#pragma once

#include <optional>
#include <string>
#include <vector>

#include "comm/communicator.h"

namespace convoy {

/// Where one rank runs.
struct RankPlace {
  std::string host;
  std::vector<int> cpus;  ///< that it may use
};

/// Collective. Every rank's place, on every rank.
std::vector<RankPlace> all_places(Communicator& ranks);

/// The whole cores that `rank` gets if each processor is divided evenly among the ranks that may use it. `quota` is the
/// processors' worth of time that the ranks of its host have between them.
int core_share(const std::vector<RankPlace>& places, int rank, std::optional<double> quota);

}  // namespace convoy
