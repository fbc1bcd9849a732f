#include "base/os/allocation.h"

#include <gtest/gtest.h>

#include "base/os/machine.h"
#include "support/described_environment.h"
#include "support/temp_folder.h"

namespace convoy {
namespace {

Allocation allocation_in(std::map<std::string, std::string> variables) {
  return find_allocation(environment_of(std::move(variables))).value_or(Allocation{});
}

TEST(Allocation, SlurmGivesCounts) {
  const Allocation slurm = allocation_in({{"SLURM_JOB_NUM_NODES", "3"}, {"SLURM_CPUS_ON_NODE", "16"}});
  EXPECT_EQ(slurm.nodes, 3);
  EXPECT_EQ(slurm.cores_on(host_name()), 16);
  EXPECT_FALSE(slurm.cores_on("another host"));
}

TEST(Allocation, PbsRepeatsAHostForEachSlot) {
  const TempFolder folder;
  const std::string nodes = put_file(folder / "nodes", "a\r\nb\n\na\nb\nb");
  EXPECT_EQ(allocation_in({{"PBS_NODEFILE", nodes}}).nodes, 2);
  EXPECT_EQ(allocation_in({{"PBS_NODEFILE", nodes}}).cores_on("a"), 2);
  EXPECT_EQ(allocation_in({{"PBS_NODEFILE", nodes}}).cores_on("b.example.org"), 3);
  EXPECT_EQ(allocation_in({{"PBS_NODEFILE", nodes}, {"NCPUS", "24"}}).cores_on("a"), 24);
}

TEST(Allocation, GridEngineListsAHostForEachQueue) {
  const TempFolder folder;
  const std::string hosts = put_file(folder / "hosts", "a 2 x.q@a UNDEFINED\nb 8 x.q@b UNDEFINED\na 4 y.q@a 0,1\n");
  EXPECT_EQ(allocation_in({{"PE_HOSTFILE", hosts}}).nodes, 2);
  EXPECT_EQ(allocation_in({{"PE_HOSTFILE", hosts}}).cores_on("a"), 6);
}

TEST(Allocation, WhatCannotBeReadIsNone) {
  const TempFolder folder;
  EXPECT_FALSE(find_allocation(environment_of({})));
  for (const char* count : {"", "two", "0", "-3", "99999999999"}) {
    EXPECT_FALSE(find_allocation(environment_of({{"SLURM_JOB_NUM_NODES", count}}))) << count;
  }
  for (const Path& path : {folder / "absent", folder.path(), put_file(folder / "empty", "\n"), Path("-")}) {
    EXPECT_FALSE(find_allocation(environment_of({{"PBS_NODEFILE", path}}))) << path;
  }
}

}  // namespace
}  // namespace convoy
