#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/os/environment.h"

namespace convoy {

/// What a scheduler has set aside for this job.
struct Allocation {
  std::string scheduler;
  std::string variable;  ///< that describes the nodes
  int nodes = 1;
  std::map<std::string, int> cores;  ///< by host, without its domain; Slurm tells each host only its own
  std::string mpirun_flags;          ///< with which mpirun finds the nodes, if it needs any; ends with a space

  /// Nothing if the scheduler does not tell, or knows the host by another name.
  std::optional<int> cores_on(const std::string& host) const;
};

/// That of Slurm, PBS or Grid Engine. One that cannot be read counts as none.
std::optional<Allocation> find_allocation(const Environment& environment);

/// The cores that this process's scheduler gave the job on `host`, or 0 if there is no telling. A scheduler without
/// cpusets leaves other jobs' cores within reach.
int granted_cores(const std::string& host);

}  // namespace convoy
