#include "queues/sweep/sweep.h"

#include "cli/run_job_tool.h"

int main(int argc, char** argv) {
  using namespace convoy;
  using namespace convoy::cli;

  SweepOptions options;
  Command command("sweep", "Search for the best options of the train that follows --, here or as a job array.",
                  "  convoy sweep -o search --param lr=1e-4..1e-1:log --param optimizer=sgd --param optimizer=adam \\\n"
                  "      -- train --data data/train --val data/val --model mlp:64,64\n"
                  "  convoy sweep -o search --resume --trials 100 --scheduler auto --parallel 20 --cpus 8");
  command.option("-o,--output", options.output, path("DIR"), "Folder to write").required();
  command.option("--param", options.params, text("NAME=VALUES"),
                 "A range LOW..HIGH[:log][:STEPS], or one value of a list");
  command.option("--search", options.search, choice(kSearchNames),
                 "How to pick trials (default: grid if they cover it, else bayes)");
  command.option("--trials", options.trials, whole_number(1, kMostTrials), "How many (default: the whole grid, or 20)");
  command.option("--seed", options.seed, seed(), "Seed of the search (default: 0)");
  command.option("--halving", options.halving, whole_number(2, 100),
                 "Keep one trial in N after 1, N, N*N ... validations");
  command.option("--halving-start", options.halving_start, whole_number(1, 1'000'000),
                 "Validations before the first of those (default: 1)");
  command.flag("--resume", options.resume, "Go on with the sweep, if it is there").excludes("--force");
  command.flag("--retry-failed", options.retry_failed, "With that, try failed trials again");
  command.flag("--force", options.force, "Replace a sweep that is there, once this one has finished")
      .excludes("--resume");
  command.group("Where it runs");
  command.option("--parallel", options.jobs.parallel, small_number(1, 1000),
                 "Trials at once (default: one a core, or up to 20 jobs)");
  command.option("--threads", options.threads, small_number(1, 4096), "Cores to share out on this host (default: all)");
  command.option("--time-limit", options.time_limit, text("DURATION"), "Save and exit 75 in time, as in 2h");
  add_queue_options(command, options.jobs);
  return run_job_tool(command, argc, argv, &options.jobs.command,
                      [&](const Path& tools) { return sweep(options, tools); });
}
