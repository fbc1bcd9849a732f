#include "job/placement/waste.h"

#include <gtest/gtest.h>

namespace convoy {
namespace {

/// The warnings, a line each.
std::string waste_of(const std::vector<HostLoad>& hosts, const std::optional<Allocation>& allocation = {}) {
  std::string text;
  for (const std::string& warning : find_waste(hosts, allocation, "train")) text.append(warning).append("\n");
  return text;
}

HostLoad unbound(int ranks, int threads, int cores) { return {"a", ranks, threads, cores, {}}; }

Allocation slurm_of(int nodes) { return {"Slurm", "SLURM_JOB_NUM_NODES", nodes, {}, ""}; }

TEST(Waste, RanksAreSummedByHost) {
  const std::vector<HostLoad> hosts =
      load_by_host({{"b", {0, 1}}, {"a", {0}}, {"b", {1, 2}}}, {{1, {}}, {1, 2.5}, {3, {}}});
  ASSERT_EQ(hosts.size(), 2U);
  EXPECT_EQ(hosts[0].name, "b");
  EXPECT_EQ(hosts[0].ranks, 2);
  EXPECT_EQ(hosts[0].threads, 4);
  EXPECT_EQ(hosts[0].cores, 3);
  EXPECT_EQ(hosts[1].quota, 2.5);
}

TEST(Waste, EachCauseOfOversubscriptionHasItsCure) {
  EXPECT_EQ(waste_of({unbound(4, 16, 16)}), "");
  EXPECT_EQ(waste_of({unbound(4, 64, 16)}),
            "cores are oversubscribed on a: 64 threads in 4 ranks take turns on 16 cores, which is slow; "
            "use `--threads 4`, or leave it out\n");
  EXPECT_TRUE(waste_of({unbound(32, 32, 16)}).ends_with("start at most 16 ranks there\n"));
  EXPECT_TRUE(waste_of({unbound(32, 64, 16)}).ends_with("16 ranks there, and leave out --threads\n"));
}

TEST(Waste, AQuotaCountsAsCoresButNeverAsNone) {
  HostLoad host = unbound(4, 4, 64);
  host.quota = 2;
  EXPECT_NE(waste_of({host}).find("2 cores (the control group's quota)"), std::string::npos);
  host = unbound(1, 1, 64);
  host.quota = 0.5;
  EXPECT_EQ(waste_of({host}), "");
}

TEST(Waste, ManyHostsDrawOneWarningOfAKind) {
  const std::vector<std::string> warnings =
      find_waste({unbound(2, 2, 2), unbound(3, 3, 2), unbound(1, 9, 8), unbound(1, 9, 8)}, {}, "train");
  ASSERT_EQ(warnings.size(), 1U);
  EXPECT_TRUE(warnings[0].ends_with("at most 2 ranks there (likewise on 2 other hosts)"));
}

TEST(Waste, UnusedNodesDrawTheLauncherLine) {
  EXPECT_EQ(waste_of({unbound(1, 8, 8)}, slurm_of(4)),
            "nodes are unused: Slurm gave the job 4 nodes (SLURM_JOB_NUM_NODES), but it is one process; "
            "start it with `mpirun --map-by ppr:1:node convoy train ...`\n");
  const std::vector<HostLoad> two(2, unbound(1, 8, 8));
  EXPECT_NE(waste_of(two, slurm_of(3)).find("its ranks are on 2;"), std::string::npos);
  EXPECT_EQ(waste_of(two, slurm_of(2)), "");
}

}  // namespace
}  // namespace convoy
