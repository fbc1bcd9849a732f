#pragma once

#include <memory>

#include "comm/communicator.h"

namespace convoy {

/// The ranks that a launcher started together with this process, or this process alone. Call it once.
/// Throws Error if the launcher started several and MPI cannot see them.
std::unique_ptr<Communicator> join_world();

}  // namespace convoy
