#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "comm/activity.h"

namespace convoy {

/// Finds the ranks that the others steadily wait for, with no clock of its own.
///
/// Time is cut into periods. A rank is slow in one if its own part of a step takes much longer than that of most other
/// ranks, even after allowing for a larger share of the samples, and the difference is a good part of the step.
class Stragglers {
 public:
  /// `hosts` has each rank's.
  explicit Stragglers(std::vector<std::string> hosts);

  /// Takes every rank's latest totals, once a heartbeat. Returns a warning, at most once for each host.
  std::optional<std::string> review(const std::vector<Effort>& totals);

 private:
  std::optional<std::string> warning(const std::vector<double>& slowdowns);

  std::vector<std::string> hosts_;
  std::vector<Effort> period_start_;  // these two by rank
  std::vector<int> slow_periods_;     // in a row
  std::set<std::string> named_hosts_;
  int beats_ = 0;  // in this period
};

}  // namespace convoy
