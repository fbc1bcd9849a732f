#pragma once

#include <memory>

#include "comm/communicator.h"

namespace convoy {

/// The ranks that a launcher started together with this process, or this process alone. Call it once.
/// Ranks that Open MPI bound unasked get all the processors that their launcher has.
/// If the launcher started several and MPI cannot see them, the first throws Error and the others exit with status 1.
std::unique_ptr<Communicator> join_world();

}  // namespace convoy
