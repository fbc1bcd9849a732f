#include "queues/sweep/sweep.h"

#include "cli/run_job_tool.h"

int main(int argc, char** argv) {
  using namespace convoy;
  using namespace convoy::cli;

  SweepOptions options;
  Command command("sweep", "Search for the best options of train, on this host or in a batch queue.",
                  "  convoy sweep -o search --param lr=1e-4..1e-1:log --param optimizer=sgd --param optimizer=adam \\\n"
                  "      -- train --data data/train --val data/val --model mlp:64,64\n"
                  "  convoy sweep -o search --resume --trials 100 --scheduler auto --parallel 20 --cpus 8");
  command.option("-o,--output", options.output, path("DIR"), "The sweep's folder").required();
  command.option("--param", options.params, text("NAME=VALUES"),
                 "An option of train to vary. Give a range as LOW..HIGH[:log][:STEPS], or repeat --param for a list");
  command.option("--search", options.search, choice(kSearchNames),
                 "How to pick values (default: grid if the trials cover every combination, otherwise bayes)");
  command.option("--trials", options.trials, whole_number(1, kMostTrials),
                 "The number of trials (default: the whole grid, or 20)");
  command.option("--seed", options.seed, seed(), "Seed of the search (default: 0)");
  command.option("--halving", options.halving, whole_number(2, 100),
                 "Keep only the best 1/N of the trials after 1, N, N*N ... validations");
  command.option("--halving-start", options.halving_start, whole_number(1, 1'000'000),
                 "Validations before --halving first drops trials (default: 1)");
  command.flag("--resume", options.resume, "Resume the sweep in DIR, or start it if there is none").excludes("--force");
  command.flag("--retry-failed", options.retry_failed, "With --resume, run the failed trials again");
  command.flag("--force", options.force, "Replace the sweep in DIR once the new sweep has finished")
      .excludes("--resume");
  command.group("Where it runs");
  command.option("--parallel", options.jobs.parallel, small_number(1, 1000),
                 "How many trials run at once (default: up to one for each core, or up to 20 in a queue)");
  command.option("--threads", options.threads, small_number(1, 4096),
                 "Cores to share among the trials on this host (default: all)");
  command.option("--time-limit", options.time_limit, text("DURATION"),
                 "Save and exit with status 75 within this time, such as 2h");
  add_queue_options(command, options.jobs);
  return run_job_tool(command, argc, argv, &options.jobs.command,
                      [&](const Path& tools) { return sweep(options, tools); });
}
