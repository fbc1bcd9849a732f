#pragma once

#include <memory>

#include "comm/communicator.h"

namespace convoy {

/// Connects to the ranks that a launcher started with this process, or makes a job of this process alone. Call it once.
/// Open MPI's default binding is undone, so that the ranks may use all of their launcher's processors. If the launcher
/// started several ranks that MPI cannot see, the first throws Error and the others exit with status 1.
std::unique_ptr<Communicator> join_world();

}  // namespace convoy
