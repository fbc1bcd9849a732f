#include "base/os/mpirun.h"

#include <gtest/gtest.h>

namespace convoy {
namespace {

TEST(Mpirun, BindingsOfOpenMpi4And5ChooseCores) {
  for (const char* word :
       {"--bind-to", "-bind-to-core", "--bindto", "--cpu-set", "--cpu-list", "-rf", "--rankfile", "--cpus-per-proc",
        "slot:PE=4", "ppr:2:node:pe=8", "pe-list=0,2", "rankfile:file=ranks", "OMPI_MCA_hwloc_base_cpu_set=0-3",
        "PRTE_MCA_hwloc_default_binding_policy=core", "rmaps_rank_file_path = ranks"}) {
    EXPECT_TRUE(chooses_cores(word)) << word;
  }
}

TEST(Mpirun, PlacingRanksOnHostsChoosesNoCores) {
  for (const char* word : {"--map-by", "ppr:1:node", "--hostfile", "--report-bindings", "--oversubscribe",
                           "OMPI_MCA_orte_bound_at_launch=1", "OMPI_MCA_cpu_type=x86_64"}) {
    EXPECT_FALSE(chooses_cores(word)) << word;
  }
}

}  // namespace
}  // namespace convoy
