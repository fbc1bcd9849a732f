#include "comm/world.h"

#include <chrono>
#include <cstdlib>
#include <thread>

#include "comm/launch.h"
#include "comm/mpi/mpi_communicator.h"
#include "comm/threads/thread_communicator.h"

namespace convoy {
namespace {

/// The processes cannot reach each other, so the launcher's numbering decides which one speaks. The others give it
/// time to, since a launcher may kill them all when the first one fails.
[[noreturn]] void refuse_launch(const Launch& launch, int seen) {
  if (launch.rank == 0) throw wrong_launcher(launch, seen, mpi_library_name());
  std::this_thread::sleep_for(std::chrono::seconds(3));
  std::_Exit(EXIT_FAILURE);
}

}  // namespace

std::unique_ptr<Communicator> join_world() {
  const std::optional<Launch> launch = find_launch(process_environment);
  // Starting MPI takes a noticeable pause.
  if (launch ? launch->ranks <= 1 : !process_environment("PMIX_RANK")) return make_solo_communicator();
  // Open MPI would end the process while starting, with a page of its own advice from every rank.
  if (launch && launch->is_bare_srun && mpi_library_name().starts_with("Open MPI")) refuse_launch(*launch, 1);
  std::unique_ptr<Communicator> world = start_mpi();
  if (const int seen = world->size(); launch && seen != launch->ranks) {
    world.reset();
    refuse_launch(*launch, seen);
  }
  return world;
}

}  // namespace convoy
