#pragma once

#include <string>
#include <vector>

#include "comm/communicator.h"

namespace convoy {

/// The link between two ranks.
struct PairTiming {
  int first = 0;  ///< the lower
  int second = 0;
  double latency = 0;    ///< seconds, one way
  double bandwidth = 0;  ///< bytes a second, in the slower direction
  bool is_within_host = false;
  bool is_slow = false;
};

/// Collective. Times every pair with messages of `bytes`, in rounds in which no rank is in two. Rank 0 gets them all.
std::vector<PairTiming> time_pairs(Communicator& ranks, int64_t bytes);

/// Marks those that are far behind the better pairs of their kind: within a host, or between two.
void mark_slow_pairs(std::vector<PairTiming>& pairs);

/// A table and a verdict, in lines that start with '#'. `hosts` has each rank's.
std::string pairs_text(const std::vector<PairTiming>& pairs, const std::vector<std::string>& hosts);

}  // namespace convoy
