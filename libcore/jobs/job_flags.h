#pragma once

#include "base/function_ref.h"
#include "cli/command.h"
#include "jobs/submit.h"

// What the command lines of submit, sweep and work share.

namespace convoy {

/// Where jobs go, and what each asks for.
void add_queue_options(cli::Command& command, SubmitOptions& options);

/// The whole of such a tool's main(). What follows "--" goes to `tool_call`, unless that is null. `work` gets the
/// folder of convoy's tools.
int run_job_tool(cli::Command& command, int argc, char** argv, Words* tool_call,
                 FunctionRef<SubmitOutcome(const Path&)> work);

}  // namespace convoy
