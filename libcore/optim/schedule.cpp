#include "optim/schedule.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/error.h"
#include "base/text.h"

namespace convoy {
namespace {

Schedule parse_decay(const std::string& text) {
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

}  // namespace

double Schedule::factor(int64_t step, const Timetable& timetable) const {
  const int64_t rising = timetable.steps_in(warmup);
  const double rise = step < rising ? static_cast<double>(step + 1) / static_cast<double>(rising) : 1;
  const double done =
      step < rising ? 0
                    : static_cast<double>(step - rising) / static_cast<double>(timetable.scheduled_steps() - rising);
  const auto is_past = [&](int64_t epochs) { return epochs <= timetable.epoch_of(step); };
  switch (kind) {
    case Kind::Linear: return rise * (1 - done);
    case Kind::Cosine: return rise * (1 + std::cos(std::numbers::pi * done)) / 2;
    case Kind::Step: return rise * std::pow(decay, std::ranges::count_if(milestones, is_past));
    default: return rise;
  }
}

Schedule parse_schedule(const std::string& text, const std::optional<std::string>& warmup) {
  Schedule schedule = parse_decay(text);
  if (warmup) schedule.warmup = parse_interval(*warmup, "--warmup", /*least=*/0);
  return schedule;
}

}  // namespace convoy
