#pragma once

#include <memory>
#include <vector>

#include "comm/communicator.h"

namespace convoy {

/// The ranks of a job whose ranks are threads of this process: one communicator for each. They are dealt in turn to
/// make-believe `hosts`.
std::vector<std::unique_ptr<Communicator>> make_thread_communicators(int size, int hosts = 1);

/// A job of one rank.
std::unique_ptr<Communicator> make_solo_communicator();

}  // namespace convoy
