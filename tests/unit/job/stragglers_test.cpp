#include "job/watchdog/stragglers.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <random>

namespace convoy {
namespace {

/// A rank's part of a step.
struct Part {
  int64_t samples = 0;
  double seconds = 0;
};

using Warnings = std::vector<std::string>;

/// Over 1,000 heartbeats of one step each, which lasts as long as its slowest part and the exchange.
Warnings warnings_of(const std::function<std::vector<Part>(int beat)>& parts_at, double exchange_seconds = 0,
                     size_t ranks_on_host = 1) {
  std::vector<std::string> hosts(parts_at(0).size());
  for (size_t rank = 0; rank < hosts.size(); ++rank) hosts[rank] = fmt::format("node{}", rank / ranks_on_host);
  Stragglers stragglers(hosts);
  std::vector<StepTotals> totals(hosts.size());
  Warnings warnings;
  for (int beat = 0; beat < 1000; ++beat) {
    const std::vector<Part> parts = parts_at(beat);
    const double seconds = std::ranges::max(parts, {}, &Part::seconds).seconds + exchange_seconds;
    for (size_t rank = 0; rank < hosts.size(); ++rank) {
      StepTotals& total = totals[rank];
      total = {total.steps + 1, total.samples + parts[rank].samples, total.own_seconds + parts[rank].seconds,
               total.seconds + seconds};
    }
    if (const auto warning = stragglers.review(totals)) warnings.push_back(*warning);
  }
  return warnings;
}

auto always(const std::vector<Part>& parts) {
  return [parts](int) { return parts; };
}

TEST(Stragglers, NamesASlowRankOnce) {
  const Warnings warnings = warnings_of(always({{8, 1}, {8, 1.1}, {8, 2.2}, {8, 1.1}}));
  ASSERT_EQ(warnings.size(), 1);
  EXPECT_TRUE(warnings[0].starts_with("rank 2 on node2 is steadily slow: its part of a step takes 2.0 times as long"));
  EXPECT_TRUE(warnings_of(always({{8, 3}, {8, 1}})).at(0).starts_with("rank 0 on node0 "));
}

TEST(Stragglers, NamesOneRankOfEachSlowHost) {
  EXPECT_EQ(warnings_of(always({{8, 1}, {8, 1}, {8, 2}, {8, 2}}), 0, 2).size(), 1);
  const Warnings warnings = warnings_of(always({{8, 1}, {8, 2}, {8, 1}, {8, 3}, {8, 1}}));
  ASSERT_EQ(warnings.size(), 1);
  EXPECT_TRUE(warnings[0].starts_with("rank 3 on node3 "));
  EXPECT_TRUE(warnings[0].ends_with("(also rank 1 on node1)"));
}

TEST(Stragglers, AllowsForLargerShares) {
  EXPECT_EQ(warnings_of(always({{1, 1}, {0, 0.01}, {0, 0.01}})), Warnings());
  EXPECT_EQ(warnings_of(always({{2, 2}, {1, 1}, {1, 1}})), Warnings());
  EXPECT_EQ(warnings_of(always({{2, 4}, {1, 1}, {1, 1}})).size(), 1);
}

TEST(Stragglers, BlamesNoHealthyRankWhateverItsShareAndFixedCosts) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> cost(0, 1);
  for (int trial = 0; trial < 100; ++trial) {
    const double fixed = 10 * cost(random);
    const double each = cost(random);
    std::vector<Part> parts(2 + random() % 7);
    for (Part& part : parts) {
      part.samples = static_cast<int64_t>(random() % 4 * 8);
      part.seconds = (fixed + each * static_cast<double>(part.samples)) * (1 + 0.4 * cost(random));
    }
    EXPECT_EQ(warnings_of(always(parts)), Warnings()) << "trial " << trial;
  }
}

TEST(Stragglers, OneFastRankDoesNotMakeTheOthersSlow) {
  EXPECT_EQ(warnings_of(always({{8, 1}, {8, 2}, {8, 2}})), Warnings());
}

TEST(Stragglers, PassesOverSlownessThatComesAndGoes) {
  const auto slow_for = [](int beats) {
    return [beats](int beat) { return std::vector<Part>{{8, 1}, {8, beat % 100 < beats ? 9.0 : 1.0}}; };
  };
  EXPECT_EQ(warnings_of(slow_for(50)), Warnings());
  EXPECT_EQ(warnings_of(slow_for(60)).size(), 1);
}

TEST(Stragglers, PassesOverSlownessThatCostsLittle) {
  EXPECT_EQ(warnings_of(always({{8, 1}, {8, 2}}), 20), Warnings());
}

TEST(Stragglers, TimeWithoutStepsIsNoEvidence) {
  Stragglers stragglers({"a", "b"});
  for (int beat = 0; beat < 1000; ++beat) EXPECT_FALSE(stragglers.review({{5, 5, 9, 9}, {5, 5, 1, 9}}));
}

}  // namespace
}  // namespace convoy
