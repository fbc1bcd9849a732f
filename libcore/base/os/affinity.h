#pragma once

#include <vector>

// Which processors a thread runs on. A new thread inherits the processors of the one that starts it.

namespace convoy {

/// Processors, by the numbers that Linux gives them.
using CpuSet = std::vector<int>;

/// The processors in the process's affinity mask, whichever threads have been pinned since.
const CpuSet& allowed_cpus();

/// Keeps the calling thread on `cpus`. If the system refuses, the thread stays where it was.
void pin_thread(const CpuSet& cpus);

/// Lets the calling thread use all of allowed_cpus() again.
void unpin_thread();

/// Where a processor lies in its machine.
struct CpuPlace {
  int cpu = 0;
  int core = 0;   ///< the lowest of its core's hardware threads
  int cache = 0;  ///< the lowest of the processors that share its last cache
  int package = 0;
};

/// Of each of `cpus`. Empty if the system does not tell.
std::vector<CpuPlace> cpu_places(const CpuSet& cpus);

}  // namespace convoy
