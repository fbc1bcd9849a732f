#include "comm/world.h"

#include <fmt/core.h>

#include <cstdlib>

#include "base/error.h"
#include "base/text.h"
#include "comm/mpi/mpi_communicator.h"
#include "comm/threads/thread_communicator.h"

namespace convoy {
namespace {

struct Launch {
  const char* variable;
  int64_t ranks;
};

/// The innermost launcher comes first: mpirun inside a Slurm step sets both. A batch script's own shell has
/// SLURM_NTASKS and SLURM_PROCID though nothing was launched, so only a step's count is believed.
std::optional<Launch> find_launch() {
  for (const char* variable : {"OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* value = std::getenv(variable)) return Launch{variable, parse_integer(value).value_or(1)};
  }
  return std::nullopt;
}

}  // namespace

std::unique_ptr<Communicator> join_world() {
  const std::optional<Launch> launch = find_launch();
  // Starting MPI takes a noticeable pause.
  if (launch ? launch->ranks <= 1 : std::getenv("PMIX_RANK") == nullptr) return make_solo_communicator();
  std::unique_ptr<Communicator> world = start_mpi();
  if (launch && world->size() != launch->ranks) {
    throw Error(
        fmt::format("the launcher started {} ranks ({}), but MPI sees {}, so each would work alone", launch->ranks,
                    launch->variable, world->size()),
        fmt::format("use the mpirun of {}, which convoy was built with, or `srun --mpi=pmix`", mpi_library_name()));
  }
  return world;
}

}  // namespace convoy
