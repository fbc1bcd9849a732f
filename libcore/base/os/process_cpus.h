#pragma once

#include <sys/types.h>

#include "base/os/affinity.h"

// Functions for undoing a CPU binding that a launcher or OpenMP made by default.

namespace convoy {

/// The affinity mask of the thread or process `task`; 0 is the calling thread. Empty if it cannot be read.
CpuSet cpus_of_task(pid_t task);

/// Makes `cpus` the allowed_cpus(), and moves no thread. Call it while no other thread reads allowed_cpus().
void set_allowed_cpus(const CpuSet& cpus);

/// Moves every thread of the process to `cpus`, as far as its cpuset allows, and updates allowed_cpus().
void move_process(const CpuSet& cpus);

}  // namespace convoy
