#pragma once

#include <memory>
#include <vector>

#include "comm/communicator.h"

namespace convoy {

/// Makes a communicator for each rank of a job whose ranks are threads of this process. The ranks are assigned
/// round-robin to `hosts` simulated hosts.
std::vector<std::unique_ptr<Communicator>> make_thread_communicators(int size, int hosts = 1);

/// Makes the communicator of a job with one rank. It needs no MPI.
std::unique_ptr<Communicator> make_solo_communicator();

}  // namespace convoy
