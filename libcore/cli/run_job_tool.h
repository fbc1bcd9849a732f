#pragma once

#include "cli/command.h"
#include "cli/run_tool.h"
#include "queues/submit.h"
#include "queues/submit_options.h"

namespace convoy::cli {

/// run_tool() for submit, sweep and work, which exit with the status of their jobs. The arguments after "--" are stored
/// in `tool_call`, unless it is null. `work` is given the folder that holds convoy's tools.
int run_job_tool(Command& command, int argc, char** argv, Words* tool_call,
                 FunctionRef<SubmitOutcome(const Path&)> work);

/// The options that `submit` and `sweep` share: where jobs go, and what each asks for.
void add_queue_options(Command& command, SubmitOptions& options);

}  // namespace convoy::cli
