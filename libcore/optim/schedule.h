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
  /// For Kind::Step: the numbers of epochs after which the learning rate is multiplied by `decay`.
  std::vector<int64_t> milestones;
  double decay = 0.1;
  /// The learning rate rises linearly over the warm-up. Linear and Cosine then span the steps that are left.
  Interval warmup{0};

  bool is_warming_up(int64_t step, const Timetable& timetable) const { return step < timetable.steps_in(warmup); }

  /// The fraction of the full learning rate that `step` uses. For Plateau this covers only the warm-up, since the decay
  /// depends on the scores.
  double factor(int64_t step, const Timetable& timetable) const;
};

/// Parses --schedule, such as "cosine" or "step:30,60:0.1", and --warmup. Throws a usage Error.
Schedule parse_schedule(const std::string& text, const std::optional<std::string>& warmup = {});

}  // namespace convoy
