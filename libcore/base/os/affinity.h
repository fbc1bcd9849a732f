#pragma once

#include <sys/types.h>

#include <vector>

// Which processors a thread runs on. A new thread inherits the processors of the one that starts it.

namespace convoy {

/// Processors, by the numbers that Linux gives them.
using CpuSet = std::vector<int>;

/// The processors in the process's affinity mask. Pinning a thread does not change this set.
const CpuSet& allowed_cpus();

/// Keeps the calling thread on `cpus`. If the system refuses, the thread stays where it was.
void pin_thread(const CpuSet& cpus);

/// Lets the calling thread use all of allowed_cpus() again.
void unpin_thread();

// Functions for undoing a CPU binding that a launcher or OpenMP made by default.

/// The affinity mask of the thread or process `task`; 0 is the calling thread. Empty if it cannot be read.
CpuSet cpus_of_task(pid_t task);

/// Makes `cpus` the allowed_cpus(), and moves no thread. Call it while no other thread reads allowed_cpus().
void set_allowed_cpus(const CpuSet& cpus);

/// Moves every thread of the process to `cpus`, as far as its cpuset allows, and updates allowed_cpus().
void move_process(const CpuSet& cpus);

}  // namespace convoy
