#include "comm/launch.h"

#include <gtest/gtest.h>

#include "comm/described_environment.h"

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
  EXPECT_FALSE(launch.is_bare_srun);
}

TEST(Launch, SrunIsBareWithoutPmix) {
  EXPECT_TRUE(launch_in({{"SLURM_STEP_NUM_TASKS", "2"}}).is_bare_srun);
  EXPECT_FALSE(launch_in({{"SLURM_STEP_NUM_TASKS", "2"}, {"PMIX_RANK", "0"}}).is_bare_srun);
}

TEST(Launch, CoresAreChosenByNamingThemButNotByAPolicy) {
  EXPECT_FALSE(cores_were_chosen(environment_of({{"OMPI_COMMAND", "convoy"}})));
  EXPECT_FALSE(cores_were_chosen(environment_of({{"OMPI_MCA_hwloc_base_binding_policy", "core"}})));
  EXPECT_FALSE(cores_were_chosen(environment_of({{"OMPI_MCA_rmaps_base_mapping_policy", "ppr:1:node"}})));
  EXPECT_TRUE(cores_were_chosen(environment_of({{"OMPI_MCA_rmaps_base_mapping_policy", "slot:PE=4"}})));
  EXPECT_TRUE(cores_were_chosen(environment_of({{"OMPI_MCA_hwloc_base_cpu_set", "0-3"}})));
  EXPECT_TRUE(cores_were_chosen(environment_of({{"OMPI_MCA_hwloc_base_binding_policy", "none"}})));
  EXPECT_TRUE(cores_were_chosen(environment_of({{"OMPI_COMMAND", "numactl"}})));
}

}  // namespace
}  // namespace convoy
