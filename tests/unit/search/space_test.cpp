#include "search/space.h"

#include <gtest/gtest.h>

#include <cmath>
#include <map>

#include "base/random.h"
#include "base/text.h"
#include "support/errors.h"

namespace convoy {
namespace {

using Texts = std::vector<std::string>;

SearchSpace space_of(const Texts& texts) {
  return parse_space(texts, [](const std::string& name) {
    return name == "n" ? ValueKind::Whole : (name == "x" ? ValueKind::Fraction : ValueKind::Text);
  });
}

TEST(SearchSpace, RepeatsMakeAListAndStepsMakeOneOfARange) {
  const SearchSpace space =
      space_of({"model=mlp:8,8", "x=1e-4..1e-1:log:4", "--model=../net.txtpb", "n=1..3:9", "a_b=0..1:3"});
  ASSERT_EQ(space.size(), 4);
  EXPECT_EQ(space[0].values, (Texts{"mlp:8,8", "../net.txtpb"}));
  EXPECT_EQ(space[1].values, (Texts{"0.0001", "0.001", "0.01", "0.1"}));
  EXPECT_EQ(space[2].values, (Texts{"1", "2", "3"}));
  EXPECT_EQ(space[3].name, "a-b");
  EXPECT_FALSE(space[0].is_ordered());
  EXPECT_TRUE(space[1].is_ordered());
  EXPECT_EQ(count_points(space), 2 * 4 * 3 * 2);
}

TEST(SearchSpace, TheOptionDecidesWhetherARangeIsWhole) {
  EXPECT_EQ(space_of({"x=0..1"})[0].value_at(0.25), "0.25");
  EXPECT_EQ(space_of({"n=1e1..1e2"})[0].value_at(0), "10");
  std::map<std::string, int> counts;
  for (int i = 0; i < 300; ++i) ++counts[space_of({"n=2..4"})[0].value_at((i + 0.5) / 300)];
  EXPECT_EQ(counts, (std::map<std::string, int>{{"2", 100}, {"3", 100}, {"4", 100}}));
}

TEST(SearchSpace, AValueStaysInItsRangeAndNearItsPlace) {
  for (uint64_t seed = 0; seed < 2000; ++seed) {
    const RandomKey key(seed);
    const double low = std::pow(10, 16 * key.uniform(0) - 10);
    const SearchParam range{"x", {}, low, low * (1 + std::pow(10, 12 * key.uniform(1) - 6)), seed % 2 == 0};
    const double place = seed % 5 == 0 ? static_cast<double>(seed % 3) / 2 : key.uniform(2);
    const double value = parse_number(range.value_at(place)).value();
    ASSERT_TRUE(value >= range.low && value <= range.high) << seed;
    ASSERT_NEAR(range.place_of(range.value_at(place)), place, 0.01) << seed;
  }
}

TEST(SearchSpace, MistakesAreNamed) {
  const std::vector<std::pair<Texts, std::string>> cases{{{"x"}, "is not NAME=VALUE"},
                                                         {{"=1"}, "is not NAME=VALUE"},
                                                         {{"x=1..0"}, "does not rise"},
                                                         {{"x=0..1:log"}, "must start above 0"},
                                                         {{"x=1..2:lin"}, "neither log nor a count"},
                                                         {{"x=1..2:1"}, "neither log nor a count"},
                                                         {{"x=1..a"}, "is not a range"},
                                                         {{"x=0...5"}, "is not a range"},
                                                         {{"x=0..1e300"}, "goes past"},
                                                         {{"n=1..2.5"}, "takes whole numbers"},
                                                         {{"x=1,2"}, "has a comma"},
                                                         {{"x=1", "x=1"}, "twice"},
                                                         {{"x=1", "x=2..3"}, "a range and something more"}};
  for (const auto& each : cases) {
    EXPECT_TRUE(fails_with(each.second, [&] { space_of(each.first); }));
  }
}

}  // namespace
}  // namespace convoy
