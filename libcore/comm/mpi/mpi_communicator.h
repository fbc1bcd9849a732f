#pragma once

#include <memory>
#include <string>

#include "comm/communicator.h"

namespace convoy {

/// Starts MPI, which ends again with the communicator.
std::unique_ptr<Communicator> start_mpi();

/// Such as "Open MPI v4.1.4".
std::string mpi_library_name();

}  // namespace convoy
