#include "bench/pairs.h"

#include <gtest/gtest.h>

#include <set>

#include "support/errors.h"
#include "support/ranks.h"

namespace convoy {
namespace {

TEST(Pairs, EveryPairIsTimedOnce) {
  for (const int size : {1, 2, 5, 6}) {
    on_ranks(
        size,
        [&](Communicator& ranks) {
          const std::vector<PairTiming> pairs = time_pairs(ranks, 64);
          if (!ranks.is_root()) return;
          std::set<std::pair<int, int>> seen;
          for (const PairTiming& pair : pairs) {
            EXPECT_TRUE(pair.first < pair.second && pair.latency > 0 && pair.bandwidth > 0);
            EXPECT_EQ(pair.is_within_host, pair.first % 2 == pair.second % 2);
            seen.emplace(pair.first, pair.second);
          }
          EXPECT_EQ(seen.size(), size * (size - 1) / 2);
          EXPECT_EQ(pairs.size(), seen.size());
        },
        2);
  }
}

TEST(Pairs, SlowLinksAreNamedWithTheHostThatTheyShare) {
  const std::vector<std::string> hosts{"a", "b", "c", "a"};
  std::vector<PairTiming> pairs{{0, 1, 3e-5, 1.1e8}, {0, 2, 3e-5, 1.2e7}, {1, 2, 9e-4, 1.2e8}, {0, 3, 1e-6, 9e9, true}};
  mark_slow_pairs(pairs);
  std::string text = pairs_text(pairs, hosts);
  EXPECT_TRUE(mentions(text, "# Slow link: rank 0 on a and rank 2 on c, with 30 microseconds and 12.0 MB/s"));
  EXPECT_TRUE(mentions(text, "# Slow link: rank 1 on b and rank 2 on c"));
  EXPECT_TRUE(mentions(text, "Every slow link ends at c"));
  EXPECT_FALSE(pairs[0].is_slow || pairs[3].is_slow);

  pairs[1].bandwidth = 0.9e8;
  pairs[2].latency = 5e-5;
  mark_slow_pairs(pairs);
  EXPECT_TRUE(mentions(pairs_text(pairs, hosts), "No link is much slower"));
}

}  // namespace
}  // namespace convoy
