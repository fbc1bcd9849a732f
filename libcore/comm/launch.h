#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/os/environment.h"

// What the launcher that started this process says.

namespace convoy {

struct Launch {
  std::string launcher;              ///< as a message names it
  std::string variable;              ///< that shows the launcher
  std::optional<int64_t> ranks = 1;  ///< nothing if the launcher tells only MPI
  int64_t rank = 0;
  bool shuts_out_open_mpi = false;  ///< the ranks have no way of finding each other that Open MPI knows

  bool is_alone() const { return ranks && *ranks <= 1; }
};

/// The innermost launcher, if there is one.
std::optional<Launch> find_launch(const Environment& environment);

/// For a launch of which the MPI named `library` sees only `seen` ranks.
Error wrong_launcher(const Launch& launch, int seen, std::string_view library);

}  // namespace convoy
