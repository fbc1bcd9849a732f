#include "comm/launch.h"

#include <gtest/gtest.h>

#include "support/described_environment.h"

namespace convoy {
namespace {

Launch launch_in(std::map<std::string, std::string> variables) {
  return find_launch(environment_of(std::move(variables))).value_or(Launch{});
}

TEST(Launch, ABatchShellIsNoLauncher) {
  EXPECT_FALSE(find_launch(environment_of({{"SLURM_NTASKS", "4"}, {"SLURM_PROCID", "0"}})));
}

TEST(Launch, TheInnermostLauncherCounts) {
  const Launch launch =
      launch_in({{"PMI_SIZE", "8"}, {"PMI_RANK", "5"}, {"SLURM_STEP_NUM_TASKS", "2"}, {"SLURM_PROCID", "1"}});
  EXPECT_EQ(launch.variable, "PMI_SIZE");
  EXPECT_EQ(launch.ranks, 8);
  EXPECT_EQ(launch.rank, 5);
  EXPECT_FALSE(launch.shuts_out_open_mpi);
}

TEST(Launch, SrunIsBareWithoutPmix) {
  EXPECT_TRUE(launch_in({{"SLURM_STEP_NUM_TASKS", "2"}}).shuts_out_open_mpi);
  EXPECT_FALSE(launch_in({{"SLURM_STEP_NUM_TASKS", "2"}, {"PMIX_RANK", "0"}}).shuts_out_open_mpi);
}

TEST(Launch, HydraWithAPortTellsNoCountEvenInsideASlurmStep) {
  const Launch launch = launch_in({{"PMI_PORT", "a:1"}, {"PMI_ID", "5"}, {"SLURM_STEP_NUM_TASKS", "2"}});
  EXPECT_EQ(launch.variable, "PMI_PORT");
  EXPECT_FALSE(launch.ranks);
  EXPECT_FALSE(launch.is_alone());
  EXPECT_EQ(launch.rank, 5);
  EXPECT_FALSE(find_launch(environment_of({{"PMI_PORT", "a:1"}})));
}

}  // namespace
}  // namespace convoy
