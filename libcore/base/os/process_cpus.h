#pragma once

#include <sys/types.h>

#include "base/os/affinity.h"

// For undoing a binding that a launcher or OpenMP made unasked.

namespace convoy {

/// The affinity mask of a thread, of a process's first thread, or with 0 of the caller. Empty if it cannot be seen.
CpuSet cpus_of_task(pid_t task);

/// Makes `cpus` the allowed_cpus(), and moves no thread. Call it while no other thread reads allowed_cpus().
void set_allowed_cpus(const CpuSet& cpus);

/// The same, and moves every thread of the process there, as far as its cpuset allows.
void move_process(const CpuSet& cpus);

}  // namespace convoy
