#pragma once

#include <memory>
#include <vector>

#include "comm/communicator.h"

namespace convoy {

/// The ranks of a job whose ranks are threads of this process: one communicator for each.
std::vector<std::unique_ptr<Communicator>> make_thread_communicators(int size);

/// A job of one rank.
std::unique_ptr<Communicator> make_solo_communicator();

}  // namespace convoy
