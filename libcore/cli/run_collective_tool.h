#pragma once

#include "cli/run_tool.h"
#include "comm/communicator.h"

namespace convoy::cli {

/// run_tool() for a tool that runs on every rank of a job. Rank 0 speaks for all, and all return one status.
int run_collective_tool(Command& command, int argc, const char* const* argv, FunctionRef<Outcome(Communicator&)> work);

}  // namespace convoy::cli
