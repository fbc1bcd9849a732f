#include "queues/submit.h"

#include "cli/run_job_tool.h"

int main(int argc, char** argv) {
  using namespace convoy;
  using namespace convoy::cli;

  SubmitOptions options;
  Command command(
      "submit", "Run a convoy tool as a batch job. For train, queue as many jobs as the run needs.",
      "  convoy submit --nodes 8 --cpus 32 --walltime 24h -- train --data data --model resnet50 -o run\n"
      "  convoy submit --parts 8 --rounds 20 --cpus 32 -- train --data data --model cnn --epochs 20 -o run\n"
      "  convoy submit --cpus 8 --setup 'module load openmpi' --wait -- eval run --data test\n"
      "  convoy submit --scheduler pbspro --nodes 2 --print -- allreduce-bench -e 128M");
  add_queue_options(command, options);
  command.group("For train");
  command.flag("--queue-ahead", options.queue_ahead,
               "Queue all --max-jobs jobs at once, if compute nodes cannot submit jobs");
  command.flag("--inputs-later", options.inputs_later, "Submit even if train cannot read its inputs yet");
  command.option("--parts", options.parts, small_number(1, 1000),
                 "Train in N independent jobs and average their models");
  command.option("--rounds", options.rounds, small_number(1, 10'000),
                 "How many times the parts are averaged (default: once for each epoch)");
  command.option("--parallel", options.parallel, small_number(1, 1000),
                 "How many parts run at once (default: all, or with --scheduler local as many as fit)");
  return run_job_tool(command, argc, argv, &options.command, [&](const Path& tools) { return submit(options, tools); });
}
