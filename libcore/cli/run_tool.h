#pragma once

#include "base/exit_status.h"
#include "base/function_ref.h"
#include "cli/command.h"

namespace convoy::cli {

/// The whole of a tool's main(): parses, runs `work`, prints its outcome or its error, and returns the exit status.
int run_tool(Command& command, int argc, const char* const* argv, FunctionRef<Outcome()> work);

}  // namespace convoy::cli
