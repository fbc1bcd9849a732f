#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/os/environment.h"

// Reads what the launcher (mpirun, srun and the like) has put in this process's environment.

namespace convoy {

struct Launch {
  std::string launcher;              ///< the launcher's name in messages
  std::string variable;              ///< the environment variable that revealed the launcher
  std::optional<int64_t> ranks = 1;  ///< empty if the launcher tells the count only to MPI
  int64_t rank = 0;
  bool shuts_out_open_mpi = false;  ///< Open MPI cannot connect ranks that were launched this way

  bool is_alone() const { return ranks && *ranks <= 1; }
};

/// Returns the innermost launcher, such as mpirun inside a Slurm step, or nothing if there is none.
std::optional<Launch> find_launch(const Environment& environment);

/// The error for a launch in which the MPI named `library` sees only `seen` ranks.
Error wrong_launcher(const Launch& launch, int seen, std::string_view library);

}  // namespace convoy
