#pragma once

#include "cli/run_tool.h"
#include "comm/communicator.h"

namespace convoy::cli {

/// run_tool() for a tool that runs on every rank of a job. Only rank 0 prints, and all ranks return the same status.
int run_collective_tool(Command& command, int argc, const char* const* argv, FunctionRef<Outcome(Communicator&)> work);

/// An option's value from the command line or else the config file, for use before MPI starts and the parser runs.
/// Nothing is checked, and a config file that is not a plain file on this host is passed over.
std::optional<std::string> peek_at_option(const std::string& key, int argc, const char* const* argv);

}  // namespace convoy::cli
