#include "job/placement/placement.h"

#include <gtest/gtest.h>

namespace convoy {
namespace {

using Pins = std::vector<CpuSet>;

/// Four cores with two hardware threads each, numbered as Intel's are. The cores alternate between two packages.
std::vector<CpuPlace> described(const CpuSet& mask) {
  std::vector<CpuPlace> cpus;
  for (const int cpu : mask) cpus.push_back({.cpu = cpu, .core = cpu % 4, .cache = cpu % 2, .package = cpu % 2});
  return cpus;
}

const CpuSet kWholeHost{0, 1, 2, 3, 4, 5, 6, 7};

Pins pins_of(int rank, const std::vector<RankPlace>& places, const std::vector<int>& threads,
             std::optional<double> quota = std::nullopt) {
  return choose_pins(places, threads, rank, described(places[rank].cpus), quota);
}

TEST(Pinning, ThreadsThatFollowEachOtherAreNeighbours) {
  EXPECT_EQ(pins_of(0, {{"a", kWholeHost}}, {8}), (Pins{{0}, {4}, {2}, {6}, {1}, {5}, {3}, {7}}));
}

TEST(Pinning, EveryCoreHasAThreadBeforeAnyHasTwo) {
  EXPECT_EQ(pins_of(0, {{"a", kWholeHost}}, {4}), (Pins{{0, 4}, {2, 6}, {1, 5}, {3, 7}}));
  EXPECT_EQ(pins_of(0, {{"a", kWholeHost}}, {5}), (Pins{{0}, {4}, {2, 6}, {1, 5}, {3, 7}}));
  EXPECT_EQ(pins_of(0, {{"a", {0, 1, 5}}}, {3}), (Pins{{0}, {1}, {5}}));
}

TEST(Pinning, RanksThatShareAMaskGetAStretchEach) {
  const std::vector<RankPlace> places{{"a", kWholeHost}, {"b", kWholeHost}, {"a", kWholeHost}};
  EXPECT_EQ(pins_of(0, places, {4, 8, 4}), (Pins{{0}, {4}, {2}, {6}}));
  EXPECT_EQ(pins_of(2, places, {4, 8, 4}), (Pins{{1}, {5}, {3}, {7}}));
  EXPECT_EQ(pins_of(2, places, {3, 8, 1}), (Pins{{3, 7}}));
}

TEST(Pinning, RanksWithMasksOfTheirOwnStayInThem) {
  const std::vector<RankPlace> places{{"a", {0, 2}}, {"a", {1, 3}}};
  EXPECT_EQ(pins_of(1, places, {2, 2}), (Pins{{1}, {3}}));
  EXPECT_EQ(pins_of(1, places, {2, 2}, 4), (Pins{{1}, {3}}));
}

TEST(Pinning, NoneWhereItCouldKeepAThreadFromAnIdleCore) {
  EXPECT_EQ(pins_of(0, {{"a", kWholeHost}}, {3}), Pins{});
  EXPECT_EQ(pins_of(0, {{"a", kWholeHost}}, {9}), Pins{});
  EXPECT_EQ(pins_of(0, {{"a", kWholeHost}, {"a", kWholeHost}}, {4, 5}), Pins{});
  EXPECT_EQ(pins_of(0, {{"a", {0, 1}}, {"a", {1, 2}}}, {2, 1}), Pins{});
  EXPECT_EQ(pins_of(0, {{"a", kWholeHost}}, {4}, 7.5), Pins{});
  EXPECT_EQ(pins_of(0, {{"a", {0, 2}}, {"a", {1, 3}}}, {2, 2}, 3), Pins{});
}

TEST(Pinning, NoneOnAMachineThatDoesNotDescribeItself) {
  EXPECT_EQ(choose_pins({{"a", {0, 1}}}, std::vector{2}, 0, {}, {}), Pins{});
}

}  // namespace
}  // namespace convoy
