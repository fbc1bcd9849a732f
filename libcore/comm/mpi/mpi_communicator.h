#pragma once

#include <memory>
#include <string>

#include "comm/communicator.h"

namespace convoy {

/// Initializes MPI. Destroying the communicator finalizes MPI.
std::unique_ptr<Communicator> start_mpi();

/// The MPI library's name and version, such as "Open MPI v4.1.4".
std::string mpi_library_name();

}  // namespace convoy
