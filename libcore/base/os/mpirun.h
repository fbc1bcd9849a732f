#pragma once

#include <sys/types.h>

#include <optional>
#include <string_view>

#include "base/os/affinity.h"

// Finds Open MPI's launcher from a process that it started, and detects its default binding. By default Open MPI binds
// each rank to one core or socket, which suits only single-threaded programs.

namespace convoy {

/// The process id of mpirun, if this process descends from it, perhaps through wrapper scripts. Nullopt if one of Open
/// MPI's daemons started the process, as on other hosts than mpirun's.
std::optional<pid_t> own_mpirun();

/// Whether `word` is an Open MPI flag, value or MCA parameter that sets the ranks' binding.
bool chooses_cores(std::string_view word);

/// The processors that the launcher has on this host, if this process's binding is Open MPI's default. Empty if Open
/// MPI did not start the process, or if anything on this host shows that someone chose the binding.
CpuSet cpus_before_default_binding();

/// Undoes Open MPI's default binding by moving this process to an equal share of the launcher's processors. It is for
/// processes that mpirun starts but that do not communicate with each other.
void take_share_of_mpirun_cpus();

}  // namespace convoy
