#pragma once

#include <string>
#include <vector>

#include "comm/communicator.h"

namespace convoy {

/// The measured link between two ranks.
struct PairTiming {
  int first = 0;  ///< the lower rank
  int second = 0;
  double latency = 0;    ///< seconds, one way
  double bandwidth = 0;  ///< bytes a second, in the slower direction
  bool is_within_host = false;
  bool is_slow = false;
};

/// Collective. Times every pair of ranks with messages of `bytes`. The pairs are timed in rounds, and no rank is in two
/// pairs of a round. Only rank 0 gets all the timings.
std::vector<PairTiming> time_pairs(Communicator& ranks, int64_t bytes);

/// Marks the pairs that are far slower than the better pairs of the same kind: within a host, or between hosts.
void mark_slow_pairs(std::vector<PairTiming>& pairs);

/// A table of the pairs and a summary of the slow ones, in lines that start with '#'. `hosts` has each rank's host
/// name.
std::string pairs_text(const std::vector<PairTiming>& pairs, const std::vector<std::string>& hosts);

}  // namespace convoy
