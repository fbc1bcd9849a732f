#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/os/environment.h"

namespace convoy {

/// The nodes and cores that a batch scheduler has allocated to this job.
struct Allocation {
  std::string scheduler;
  std::string variable;  ///< the environment variable that describes the nodes
  int nodes = 1;
  std::map<std::string, int> cores;  ///< by host name without its domain; under Slurm, this host only
  std::string mpirun_flags;          ///< flags that mpirun needs to find the nodes, if any; ends with a space

  /// The cores allocated on `host`. Nullopt if the scheduler does not say, or knows the host by another name.
  std::optional<int> cores_on(const std::string& host) const;
};

/// Reads the allocation of Slurm, PBS or Grid Engine. Nullopt if there is none, or if it cannot be read.
std::optional<Allocation> find_allocation(const Environment& environment);

/// The cores that the scheduler gave this job on `host`, or 0 if unknown. Under a scheduler without cpusets the
/// affinity mask does not show this, since it includes other jobs' cores.
int granted_cores(const std::string& host);

}  // namespace convoy
