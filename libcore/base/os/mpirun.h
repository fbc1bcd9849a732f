#pragma once

#include <sys/types.h>

#include <optional>
#include <string_view>

#include "base/os/affinity.h"

// Open MPI's launcher, as the processes that it starts can see it. Unless told otherwise it binds each rank to one core
// or socket, which suits programs of one thread.

namespace convoy {

/// Open MPI's mpirun, if this process descends from it, perhaps through wrapper scripts, and not from a host's daemon.
std::optional<pid_t> own_mpirun();

/// Whether one of Open MPI's flags, values or MCA parameters chooses the ranks' cores.
bool chooses_cores(std::string_view word);

/// The processors that the launcher has on this host, if this process's binding is Open MPI's default. Empty if Open
/// MPI did not start the process, or if anything on this host shows that someone chose the binding.
CpuSet cpus_before_default_binding();

/// For a process that does not talk to the others that mpirun started: leaves a default binding for an even part of
/// the launcher's processors.
void take_share_of_mpirun_cpus();

}  // namespace convoy
