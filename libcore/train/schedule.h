#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "train/timetable.h"

namespace convoy {

/// How the learning rate changes over a run.
struct Schedule {
  enum class Kind : uint8_t { Constant, Linear, Cosine, Step, Plateau };

  Kind kind = Kind::Constant;
  std::vector<int64_t> milestones;  ///< for Step: after each of these many epochs, the rate is multiplied by `decay`
  double decay = 0.1;

  /// The share of the full rate that a step uses. For Plateau it is 1, because that follows the scores instead.
  double factor(int64_t step, const Timetable& timetable) const;
};

/// Parses "cosine", "constant", "linear", "plateau" or "step:30,60:0.1". Throws a usage Error.
Schedule parse_schedule(const std::string& text);

}  // namespace convoy
