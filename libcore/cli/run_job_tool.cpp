#include "cli/run_job_tool.h"

#include <algorithm>

namespace convoy::cli {

int run_job_tool(Command& command, int argc, char** argv, Words* tool_call,
                 FunctionRef<SubmitOutcome(const Path&)> work) {
  // The arguments after "--" bypass the parser, which would take some of them as its own options.
  char** const end = argv + argc;
  char** const divider = tool_call == nullptr ? end : std::find(argv, end, std::string_view("--"));
  if (divider != end) tool_call->assign(divider + 1, end);

  int job_status = kExitDone;
  const int status = run_tool(command, static_cast<int>(divider - argv), argv, [&] {
    const SubmitOutcome outcome = work(program_folder());
    job_status = outcome.status;
    return outcome.results;
  });
  return job_status == kExitDone ? status : job_status;
}

}  // namespace convoy::cli
