#include "job/watchdog/stragglers.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace convoy {
namespace {

constexpr int kBeatsInPeriod = 10;
constexpr int64_t kLeastStepsInPeriod = 3;
constexpr int kSteadyPeriods = 6;
constexpr double kLeastSlowdown = 1.5;
constexpr double kLeastLostShare = 0.2;  // of a step

/// Heartbeats leave at different steps, so only means can be compared.
struct MeanStep {
  double samples = 0;
  double own_seconds = 0;
  double seconds = 0;
};

MeanStep mean_step(const StepTotals& from, const StepTotals& to) {
  const auto steps = static_cast<double>(to.steps - from.steps);
  return {static_cast<double>(to.samples - from.samples) / steps, (to.own_seconds - from.own_seconds) / steps,
          (to.seconds - from.seconds) / steps};
}

/// The ratio of `own`'s computing time to the median of the other ranks, or 1 if `own` is not slow.
double slowdown_of(const MeanStep& own, const std::vector<MeanStep>& all) {
  // Part of a step costs the same for any share, so a smaller share is not expected to take less time.
  std::vector<double> allowances;
  for (const MeanStep& other : all) {
    if (&other != &own && other.samples > 0)
      allowances.push_back(other.own_seconds * std::max(1.0, own.samples / other.samples));
  }
  if (allowances.empty()) return 1;
  const auto median = allowances.begin() + std::ssize(allowances) / 2;
  std::ranges::nth_element(allowances, median);
  const bool is_slow = *median > 0 && own.own_seconds >= kLeastSlowdown * *median &&
                       own.own_seconds - *median >= kLeastLostShare * own.seconds;
  return is_slow ? own.own_seconds / *median : 1;
}

}  // namespace

Stragglers::Stragglers(std::vector<std::string> hosts)
    : hosts_(std::move(hosts)), period_start_(hosts_.size()), slow_periods_(hosts_.size()) {}

std::optional<std::string> Stragglers::review(const std::vector<StepTotals>& totals) {
  if (++beats_ < kBeatsInPeriod) return std::nullopt;
  std::vector<MeanStep> means;
  for (size_t rank = 0; rank < hosts_.size(); ++rank) {
    if (totals[rank].steps - period_start_[rank].steps < kLeastStepsInPeriod) return std::nullopt;
    means.push_back(mean_step(period_start_[rank], totals[rank]));
  }
  beats_ = 0;
  period_start_ = totals;
  std::vector<double> slowdowns;
  for (size_t rank = 0; rank < hosts_.size(); ++rank) {
    slowdowns.push_back(slowdown_of(means[rank], means));
    slow_periods_[rank] = slowdowns[rank] > 1 ? slow_periods_[rank] + 1 : 0;
  }
  return warning(slowdowns);
}

std::optional<std::string> Stragglers::warning(const std::vector<double>& slowdowns) {
  std::vector<size_t> slow;
  for (size_t rank = 0; rank < hosts_.size(); ++rank) {
    if (slow_periods_[rank] >= kSteadyPeriods && !named_hosts_.contains(hosts_[rank])) slow.push_back(rank);
  }
  if (slow.empty()) return std::nullopt;
  std::ranges::stable_sort(slow, std::greater(), [&](size_t rank) { return slowdowns[rank]; });
  std::vector<std::string> others;
  for (const size_t rank : slow) {
    if (named_hosts_.insert(hosts_[rank]).second && rank != slow[0])
      others.push_back(fmt::format("rank {} on {}", rank, hosts_[rank]));
  }
  return fmt::format(
      "rank {} on {} is steadily slow: its part of a step takes {:.1f} times as long as the others', and they wait for "
      "it; check that host's load, cores and disks{}",
      slow[0], hosts_[slow[0]], slowdowns[slow[0]], others.empty() ? "" : fmt::format(" (also {})", list_text(others)));
}

}  // namespace convoy
