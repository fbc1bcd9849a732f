#pragma once

#include <optional>
#include <string>

#include "comm/environment.h"

namespace convoy {

/// What a scheduler has set aside for this job.
struct Allocation {
  std::string scheduler;
  std::string variable;  ///< that describes the nodes
  int nodes = 1;
  std::optional<int> cores_per_node;  ///< the fewest, where the scheduler tells
  std::string mpirun_flags;           ///< with which mpirun finds the nodes, if it needs any; ends with a space
};

/// That of Slurm, PBS or Grid Engine. It only serves advice, so one that cannot be read counts as none.
std::optional<Allocation> find_allocation(const Environment& environment);

}  // namespace convoy
