#include "job/placement/placement.h"

#include <gtest/gtest.h>

#include "support/ranks.h"

namespace convoy {
namespace {

TEST(Placement, RanksDivideTheCoresThatTheyShare) {
  const Placement placement = place_rank(std::vector<RankPlace>(3, {"a", {0, 1, 2, 3, 4, 5}}), 1, {}, {});
  EXPECT_EQ(placement.threads, 2);
  EXPECT_TRUE(placement.has_own_cores);
}

TEST(Placement, OtherHostsAndOtherCoresDoNotCount) {
  const std::vector<RankPlace> places{{"a", {0}}, {"b", {0, 1, 2, 3}}, {"a", {1, 2, 3}}};
  EXPECT_EQ(place_rank(places, 0, {}, {}).threads, 1);
  EXPECT_EQ(place_rank(places, 1, {}, {}).threads, 4);
  const Placement last = place_rank(places, 2, {}, {});
  EXPECT_EQ(last.threads, 3);
  EXPECT_EQ(last.ranks_on_host, 2);
  EXPECT_EQ(last.hosts.size(), 2);
}

TEST(Placement, CrowdedRanksHaveOneThreadThatMayNotSpin) {
  const Placement placement = place_rank(std::vector<RankPlace>(3, {"a", {0, 1}}), 0, {}, {});
  EXPECT_EQ(placement.threads, 1);
  EXPECT_FALSE(placement.has_own_cores);
}

TEST(Placement, TheHostsRanksShareItsQuota) {
  const std::vector<RankPlace> places(2, {"a", {0, 1, 2, 3, 4, 5, 6, 7}});
  EXPECT_EQ(place_rank(places, 0, 5, {}).threads, 2);
  EXPECT_EQ(place_rank(places, 0, 100, {}).threads, 4);
  EXPECT_FALSE(place_rank(places, 0, 1.5, {}).has_own_cores);
}

TEST(Placement, AGivenThreadCountWinsButSpinsOnlyIfItFits) {
  const std::vector<RankPlace> places{{"a", {0, 1}}};
  EXPECT_EQ(place_rank(places, 0, {}, 3).threads, 3);
  EXPECT_FALSE(place_rank(places, 0, {}, 3).has_own_cores);
  EXPECT_TRUE(place_rank(places, 0, {}, 2).has_own_cores);
}

TEST(Placement, ThreadRanksFindEachOtherOnOneHost) {
  on_ranks(3, [](Communicator& ranks) {
    const Placement placement = find_placement(ranks, {});
    EXPECT_EQ(placement.ranks_on_host, 3);
    EXPECT_EQ(placement.hosts.size(), 1);
  });
}

}  // namespace
}  // namespace convoy
