#include "comm/world.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "base/os/affinity.h"
#include "base/os/mpirun.h"
#include "comm/collectives.h"
#include "comm/launch.h"
#include "comm/mpi/mpi_communicator.h"
#include "comm/threads/thread_communicator.h"

namespace convoy {
namespace {

/// The processes cannot reach each other, so the launcher's rank 0 reports the error. The others wait before they exit,
/// since a launcher may kill all processes when one fails.
[[noreturn]] void refuse_launch(const Launch& launch, int seen) {
  if (launch.rank == 0) throw wrong_launcher(launch, seen, mpi_library_name());
  std::this_thread::sleep_for(std::chrono::seconds(3));
  std::_Exit(EXIT_FAILURE);
}

std::unique_ptr<Communicator> connect_ranks() {
  const std::optional<Launch> launch = find_launch(process_environment);
  // Starting MPI takes a noticeable pause.
  if (launch ? launch->is_alone() : !process_environment("PMIX_RANK")) return make_solo_communicator();
  // Open MPI would end the process while starting, with a page of its own advice from every rank.
  if (launch && launch->shuts_out_open_mpi && mpi_library_name().starts_with("Open MPI")) refuse_launch(*launch, 1);
  std::unique_ptr<Communicator> world = start_mpi();
  if (const int seen = world->size(); launch && (seen != launch->ranks.value_or(seen) || launch->rank >= seen)) {
    world.reset();
    refuse_launch(*launch, seen);
  }
  return world;
}

/// Collective. Open MPI 5 shows a binding that the user asked for only on mpirun's own host. So if any rank sees such a
/// binding, all ranks keep theirs.
void leave_default_binding(Communicator& ranks) {
  if (!process_environment("OMPI_COMM_WORLD_SIZE")) return;
  const CpuSet cpus = cpus_before_default_binding();
  if (std::ranges::min(all_values(ranks, cpus.size())) > 0) move_process(cpus);
}

}  // namespace

std::unique_ptr<Communicator> join_world() {
  std::unique_ptr<Communicator> world = connect_ranks();
  leave_default_binding(*world);
  return world;
}

}  // namespace convoy
