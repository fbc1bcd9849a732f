#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "comm/activity.h"

namespace convoy {

/// Finds the ranks that the other ranks steadily wait for. It measures time in calls of review().
///
/// Time is cut into periods. A rank is slow in a period if it computes for much longer in a step than most other ranks,
/// even after allowing for a larger share of the samples, and the difference is a sizeable part of the step.
class Stragglers {
 public:
  /// `hosts` has each rank's host name.
  explicit Stragglers(std::vector<std::string> hosts);

  /// Call it once a heartbeat, with every rank's latest totals. Returns a warning at most once for each host.
  std::optional<std::string> review(const std::vector<StepTotals>& totals);

 private:
  std::optional<std::string> warning(const std::vector<double>& slowdowns);

  std::vector<std::string> hosts_;
  std::vector<StepTotals> period_start_;  // by rank
  std::vector<int> slow_periods_;         // by rank, how many consecutive periods were slow
  std::set<std::string> named_hosts_;
  int beats_ = 0;  // heartbeats in the current period
};

}  // namespace convoy
