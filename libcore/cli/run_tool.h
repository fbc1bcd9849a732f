#pragma once

#include "base/function_ref.h"
#include "cli/command.h"

namespace convoy::cli {

constexpr int kExitDone = 0;
constexpr int kExitFailed = 1;
constexpr int kExitUsage = 2;
constexpr int kExitStopped = 75;  ///< EX_TEMPFAIL: the work is saved, and can go on

inline int exit_status(const Error& error) { return error.kind() == ErrorKind::Usage ? kExitUsage : kExitFailed; }

/// The whole of a tool's main(): parses, runs `work`, prints its outcome or its error, and returns the exit status.
int run_tool(Command& command, int argc, const char* const* argv, FunctionRef<Outcome()> work);

}  // namespace convoy::cli
