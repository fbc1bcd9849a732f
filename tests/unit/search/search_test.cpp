#include "search/search.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "base/random.h"

namespace convoy {
namespace {

using Cost = std::function<std::optional<double>(const SearchPoint&)>;

std::vector<Observation> run_search(const Search& search, int64_t trials, const Cost& cost) {
  std::vector<Observation> seen;
  for (int64_t number = 1; number <= trials; ++number) {
    const SearchPoint point = search.next_point(number, seen);
    seen.push_back({point, cost(point)});
  }
  return seen;
}

TEST(Search, AGridChangesItsLastParamFastest) {
  const Search grid{SearchKind::Grid, {{"a", {"p", "q"}}, {"b", {"1", "2", "3"}}}};
  EXPECT_EQ(grid.next_point(1, {}), (SearchPoint{"p", "1"}));
  EXPECT_EQ(grid.next_point(3, {}), (SearchPoint{"p", "3"}));
  EXPECT_EQ(grid.next_point(5, {}), (SearchPoint{"q", "2"}));
}

TEST(Search, NoPointComesTwiceWhileAnotherIsLeft) {
  for (const SearchKind kind : {SearchKind::Random, SearchKind::Bayes}) {
    const Search search{kind, {{"a", {"p", "q"}}, {"n", {}, 1, 30, true, true}}, 7};
    std::set<SearchPoint> points;
    for (const Observation& seen : run_search(search, 60, [](const SearchPoint& point) { return std::stod(point[1]); }))
      points.insert(seen.point);
    EXPECT_EQ(points.size(), 60);
  }
}

TEST(Search, TheFirstTenBayesianTrialsVisitEveryTenth) {
  std::set<int> tenths;
  for (const Observation& seen :
       run_search({SearchKind::Bayes, {{"x", {}, 0, 10}}, 3}, 10, [](const SearchPoint&) { return 0.0; }))
    tenths.insert(static_cast<int>(std::stod(seen.point[0])));
  EXPECT_EQ(tenths.size(), 10);
}

TEST(Search, BayesFindsMoreThanRandomAndFailsLess) {
  const SearchSpace space{{"rate", {}, 1e-5, 1, true}, {"x", {}, 0, 1}, {"kind", {"p", "q", "r"}}};
  const Cost cost = [](const SearchPoint& point) -> std::optional<double> {
    const double distance = std::log10(std::stod(point[0])) + 3;
    if (distance > 1.5) return std::nullopt;
    return distance * distance + 4 * std::pow(std::stod(point[1]) - 0.8, 2) + (point[2] == "q" ? 0 : 0.5);
  };
  const auto totals = [&](SearchKind kind) {
    std::pair<double, int64_t> best_and_failed;
    for (uint64_t seed = 0; seed < 10; ++seed) {
      const std::vector<Observation> seen = run_search({kind, space, seed}, 40, cost);
      best_and_failed.first +=
          *std::ranges::min(seen, {}, [](const Observation& one) { return one.cost.value_or(HUGE_VAL); }).cost;
      best_and_failed.second += std::ranges::count_if(seen, [](const Observation& one) { return !one.cost; });
    }
    return best_and_failed;
  };
  const auto bayes = totals(SearchKind::Bayes);
  const auto random = totals(SearchKind::Random);
  EXPECT_LT(bayes.first, random.first / 3);
  EXPECT_LT(bayes.second, random.second * 2 / 3);
}

TEST(Halving, RungsMultiplyAndEnd) {
  EXPECT_EQ(Halving().rung(0), std::nullopt);
  EXPECT_EQ((Halving{3, 2}.rung(0)), 2);
  EXPECT_EQ((Halving{3, 2}.rung(2)), 18);
  EXPECT_EQ((Halving{3, 2}.rung(100)), std::nullopt);
}

TEST(Halving, SparesTheFirstFewAndThenTheTopShare) {
  const Halving halving{3};
  EXPECT_TRUE(halving.spares(9, {1}));
  EXPECT_FALSE(halving.spares(1.5, {1, 2}));
  EXPECT_TRUE(halving.spares(1, {1, 2}));
  std::vector<double> earlier;
  int spared = 0;
  for (int trial = 0; trial < 900; ++trial) {
    const double cost = RandomKey(5).uniform(trial);
    spared += halving.spares(cost, earlier) ? 1 : 0;
    earlier.push_back(cost);
  }
  EXPECT_NEAR(spared, 300, 45);
}

}  // namespace
}  // namespace convoy
