#pragma once

#include "cli/run_tool.h"
#include "queues/submit.h"

namespace convoy::cli {

/// run_tool() for submit, sweep and work, whose status is that of their jobs. What follows "--" goes to `tool_call`,
/// unless that is null. `work` gets the folder of convoy's tools.
int run_job_tool(Command& command, int argc, char** argv, Words* tool_call,
                 FunctionRef<SubmitOutcome(const Path&)> work);

}  // namespace convoy::cli
