#include "job/placement/placement.h"

#include <gtest/gtest.h>

#include <cstdlib>

#include "job/placement/topology.h"

namespace convoy {
namespace {

using Pins = std::vector<CpuSet>;

std::vector<CpuSet> cores_on(const char* machine, const CpuSet& mask) {
  setenv("HWLOC_SYNTHETIC", machine, 1);
  std::vector<CpuSet> cores = cores_among(mask);
  unsetenv("HWLOC_SYNTHETIC");
  return cores;
}

/// Four cores with two hardware threads each, numbered as Intel's are. The cores alternate between two packages.
std::vector<CpuSet> described(const CpuSet& mask) {
  return cores_on("package:2 core:2 pu:2(indexes=0,4,2,6,1,5,3,7)", mask);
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

TEST(Pinning, CoresOfOneNumaNodeComeTogether) {
  EXPECT_EQ(cores_on("package:1 numa:2 core:2 pu:1(indexes=0,2,1,3)", {0, 1, 2, 3}), (Pins{{0}, {2}, {1}, {3}}));
  EXPECT_EQ(cores_on("core:2 pu:1", {0, 1, 2}), Pins{});
}

TEST(Pinning, NoneOnAMachineThatDoesNotDescribeItself) {
  EXPECT_EQ(choose_pins({{"a", {0, 1}}}, std::vector{2}, 0, {}, {}), Pins{});
}

}  // namespace
}  // namespace convoy
