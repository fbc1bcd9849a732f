#include "cli/run_job_tool.h"

#include <algorithm>

namespace convoy::cli {
namespace {

/// A byte count that also accepts PBS's spelling, such as 16gb.
Syntax<int64_t> memory_size() {
  Syntax<int64_t> syntax = byte_count(1 << 20);
  syntax.parse = [parse = syntax.parse](const std::string& size) {
    return parse(size.size() > 1 && (size.ends_with('b') || size.ends_with('B')) ? size.substr(0, size.size() - 1)
                                                                                 : size);
  };
  return syntax;
}

}  // namespace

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

void add_queue_options(Command& command, SubmitOptions& options) {
  command.option("--scheduler", options.scheduler, choice(kSchedulerNames), "The batch system");
  command.option("--setup", options.setup, text("COMMAND"),
                 "Run this shell command at the start of each job. May be repeated");
  command.flag("--print", options.print, "Print the job script and queue nothing").excludes("--wait");
  command.flag("--wait", options.wait, "Wait for the last job to end, and exit with its status").excludes("--print");
  command.option("--max-jobs", options.max_jobs, small_number(1, 10'000), "The most jobs in a chain (default: 100)");
  command.option("--retries", options.retries, small_number(0, 10'000),
                 "How many jobs in a row may die without a new checkpoint (default: 3)");

  Resources& resources = options.resources;
  command.group("What each job asks for");
  command.option("--nodes", resources.nodes, small_number(1, 100'000), "The number of nodes");
  command.option("--ranks-per-node", options.ranks_per_node, small_number(1, 4096),
                 "Ranks on each node (default: one for each GPU, or 1)");
  command.option("--cpus", options.cpus, small_number(1, 4096),
                 "Cores for each rank (default: the tool's --threads, or 1)");
  command.option("--gpus", resources.gpus, small_number(0, 1024), "GPUs on each node");
  command.option("--memory", resources.memory, memory_size(), "Memory on each node, such as 16G");
  command.option("--walltime", options.walltime, text("DURATION"),
                 "The time limit of each job, such as 90m or 24:00:00");
  command.option("--queue", resources.queue, text("NAME"), "The queue, or Slurm's partition");
  command.option("--account", resources.account, text("NAME"), "The account to charge");
  command.option("--pe", resources.parallel_environment, text("NAME"),
                 "Grid Engine's parallel environment (default: mpi)");
  command.option("--directive", resources.directives, text("TEXT"),
                 "Add a line for the scheduler to the job script. May be repeated");
}

}  // namespace convoy::cli
