#include "train/schedule.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/error.h"
#include "base/text.h"

namespace convoy {

double Schedule::factor(int64_t step, const Timetable& timetable) const {
  const double done = static_cast<double>(step) / static_cast<double>(timetable.steps());
  switch (kind) {
    case Kind::Linear: return 1 - done;
    case Kind::Cosine: return (1 + std::cos(std::numbers::pi * done)) / 2;
    case Kind::Step:
      return std::pow(
          decay, std::ranges::count_if(milestones, [&](int64_t epochs) { return epochs <= timetable.epoch_of(step); }));
    default: return 1;
  }
}

Schedule parse_schedule(const std::string& text) {
  if (text == "constant") return {Schedule::Kind::Constant};
  if (text == "linear") return {Schedule::Kind::Linear};
  if (text == "cosine") return {Schedule::Kind::Cosine};
  if (text == "plateau") return {Schedule::Kind::Plateau};

  const std::vector<std::string_view> fields = split(text, ':');
  Schedule schedule{Schedule::Kind::Step};
  bool valid = fields[0] == "step" && (fields.size() == 2 || fields.size() == 3);
  if (valid) {
    for (const std::string_view epochs : split(fields[1], ','))
      schedule.milestones.push_back(parse_integer(trim(epochs)).value_or(0));
    if (fields.size() == 3) schedule.decay = parse_number(fields[2]).value_or(0);
    valid = std::ranges::min(schedule.milestones) > 0 && schedule.decay > 0;
  }
  if (valid) return schedule;
  throw usage_error(fmt::format("--schedule {} is not a schedule", in_quotes(text)),
                    "use cosine, linear, constant, plateau, or step:EPOCHS:FACTOR, as in step:30,60:0.1");
}

}  // namespace convoy
