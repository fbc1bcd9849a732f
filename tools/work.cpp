#include "queues/launch.h"

#include "cli/run_job_tool.h"

int main(int argc, char** argv) {
  using namespace convoy;
  using namespace convoy::cli;

  WorkOptions options;
  Command command("work", "Add this host to a sweep or to a run in parts.",
                  "  convoy work search\n"
                  "  ssh node7 convoy work \"$PWD/run\" --parallel 2 --time-limit 8h");
  command.option("DIR", options.folder, path("DIR"), "The output folder of sweep or of submit --parts").required();
  command.option("--parallel", options.parallel, small_number(1, 1000), "How many trials or parts run at once");
  command.option("--threads", options.threads, small_number(1, 4096),
                 "Cores to share among the trials or parts (default: all)");
  command.option("--time-limit", options.time_limit, text("DURATION"),
                 "Save and exit with status 75 within this time, such as 2h");
  command.option("--checkpoint-every", options.checkpoint_every, text("DURATION"),
                 "Override train's time between checkpoints");
  command.option("--launcher", options.launcher, text("WORD"),
                 "Put this word, such as mpirun, before each train command. May be repeated");
  return run_job_tool(command, argc, argv, nullptr, [&](const Path& tools) { return work_on(options, tools); });
}
