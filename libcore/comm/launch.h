#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "comm/environment.h"

// What the launcher that started this process says and did.

namespace convoy {

struct Launch {
  std::string launcher;  ///< as a message names it
  std::string variable;  ///< that holds the count
  int64_t ranks = 1;
  int64_t rank = 0;
  bool is_bare_srun = false;  ///< a Slurm step with neither PMI-2 nor PMIx, through which ranks find each other
};

/// The innermost launcher, if there is one.
std::optional<Launch> find_launch(const Environment& environment);

/// For a launch of which the MPI named `library` sees only `seen` ranks.
Error wrong_launcher(const Launch& launch, int seen, std::string_view library);

/// Whether the user chose the ranks' cores, as opposed to leaving the choice to Open MPI.
bool cores_were_chosen(const Environment& environment);

/// How many processors this process would have if Open MPI had not bound it. 0 if Open MPI did not start it, or if
/// the user chose its cores.
int cores_before_binding();

/// Open MPI's mpirun, if this process descends from it, perhaps through wrapper scripts, and not from a host's daemon.
std::optional<pid_t> own_mpirun();

}  // namespace convoy
