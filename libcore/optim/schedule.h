#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "optim/timetable.h"

namespace convoy {

/// How the learning rate changes over a run.
struct Schedule {
  enum class Kind : uint8_t { Constant, Linear, Cosine, Step, Plateau };

  Kind kind = Kind::Constant;
  std::vector<int64_t> milestones;  ///< for Step: after each of these many epochs, the rate is multiplied by `decay`
  double decay = 0.1;
  Interval warmup{0};  ///< the rate rises in a line over it; Linear and Cosine then span the steps that are left

  bool is_warming_up(int64_t step, const Timetable& timetable) const { return step < timetable.steps_in(warmup); }

  /// The share of the full rate that a step uses. For Plateau it is only the warm-up's; the scores decide the rest.
  double factor(int64_t step, const Timetable& timetable) const;
};

/// Parses "cosine", "constant", "linear", "plateau" or "step:30,60:0.1", and an Interval. Throws a usage Error.
Schedule parse_schedule(const std::string& text, const std::optional<std::string>& warmup = {});

}  // namespace convoy
