#include "queues/launch.h"

#include "cli/run_job_tool.h"

int main(int argc, char** argv) {
  using namespace convoy;
  using namespace convoy::cli;

  WorkOptions options;
  Command command("work", "Join in a sweep or a run in parts, from any host that sees its folder.",
                  "  convoy work search\n"
                  "  ssh node7 convoy work \"$PWD/run\" --parallel 2 --time-limit 8h");
  command.option("DIR", options.folder, path("DIR"), "The -o of sweep, or of submit --parts").required();
  command.option("--parallel", options.parallel, small_number(1, 1000), "Trials or parts at once");
  command.option("--threads", options.threads, small_number(1, 4096), "Cores to share out among them (default: all)");
  command.option("--time-limit", options.time_limit, text("DURATION"), "Save and exit 75 in time, as in 2h");
  command.option("--checkpoint-every", options.checkpoint_every, text("DURATION"), "In place of train's own");
  command.option("--launcher", options.launcher, text("WORD"),
                 "A word to put before train, such as mpirun; may be repeated");
  return run_job_tool(command, argc, argv, nullptr, [&](const Path& tools) { return work_on(options, tools); });
}
