#include "data/encoding/calendar.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numbers>

namespace convoy {
namespace {

constexpr Cycle kDayCycle{.period = kSecondsInDay, .harmonics = 6};
/// Three harmonics can give each of the seven days any value.
constexpr Cycle kWeekCycle{.period = 7 * kSecondsInDay, .step = kSecondsInDay, .harmonics = 3};
/// Data seldom has many years, and sharp terms would fit their noise.
constexpr Cycle kYearCycle{
    .period = std::chrono::seconds(std::chrono::years(1)).count(), .harmonics = 4, .is_damped = true};

/// About 30,000 years, which std::chrono's calendar still holds. Only a damaged shard has more.
constexpr double kMostSeconds = 9e11;

}  // namespace

double Cycle::step_angle() const {
  return 2 * std::numbers::pi * static_cast<double>(step) / static_cast<double>(period);
}

void Cycle::encode(double seconds, float* values) const {
  if (!(std::abs(seconds) <= kMostSeconds)) {
    std::fill_n(values, features(), 0.0F);
    return;
  }
  const int64_t steps = (static_cast<int64_t>(seconds) % period + period) % period / step;
  const double angle = step_angle() * static_cast<double>(steps);
  const double first_sine = std::sin(angle);
  const double first_cosine = std::cos(angle);
  double sine = first_sine;
  double cosine = first_cosine;
  for (int64_t harmonic = 1; harmonic <= harmonics; ++harmonic) {
    *values++ = static_cast<float>(amplitude(harmonic) * sine);
    *values++ = static_cast<float>(amplitude(harmonic) * cosine);
    const double next_sine = sine * first_cosine + cosine * first_sine;
    cosine = cosine * first_cosine - sine * first_sine;
    sine = next_sine;
  }
}

std::vector<Cycle> choose_cycles(TimeKind kind, const Moments& seconds) {
  if (kind == TimeKind::None || seconds.min >= seconds.max) return {};
  if (kind == TimeKind::Time) return {kDayCycle};
  // Within a single turn, a cycle can stand in for the trend, and then falls back to its start where the trend goes on.
  constexpr double kLeastTurns = 1.5;
  constexpr double kLeastRowsPerTurn = 2;
  std::vector<Cycle> cycles;
  for (const Cycle& cycle : {kDayCycle, kWeekCycle, kYearCycle}) {
    const double turns = (seconds.max - seconds.min) / static_cast<double>(cycle.period);
    if (kind == TimeKind::Date && cycle == kDayCycle) continue;
    if (turns >= kLeastTurns && static_cast<double>(seconds.count) >= kLeastRowsPerTurn * turns)
      cycles.push_back(cycle);
  }
  return cycles;
}

std::string time_text(double seconds, TimeKind kind) {
  using namespace std::chrono;
  if (!(std::abs(seconds) <= kMostSeconds)) return std::isnan(seconds) ? "" : fmt::format("{}", seconds);
  const double whole = std::floor(seconds);
  const sys_time<microseconds> moment(microseconds(static_cast<int64_t>(whole) * 1'000'000) +
                                      microseconds(std::llround((seconds - whole) * 1e6)));
  const sys_days midnight = kind == TimeKind::Time ? sys_days() : floor<days>(moment);
  const year_month_day date(midnight);
  std::string text = fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                                 static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
  if (kind == TimeKind::Date) return text;

  const hh_mm_ss clock(moment - midnight);
  text = fmt::format("{}{:02}:{:02}:{:02}.{:06}", kind == TimeKind::Time ? "" : text + 'T', clock.hours().count(),
                     clock.minutes().count(), clock.seconds().count(), clock.subseconds().count());
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

}  // namespace convoy
