#include <fmt/format.h>

#include <algorithm>

#include "base/io/output_file.h"
#include "base/os/machine.h"
#include "queues/launch.h"
#include "queues/rehearsal.h"
#include "queues/task_call.h"
#include "workdir/metrics_log.h"
#include "workdir/rounds_files.h"
#include "workdir/run_files.h"

namespace convoy {
namespace {

constexpr int64_t kMostUsualRounds = 10'000;

void check_parts_folder(const Path& run, const RoundsPlan& plan, const Path& tools) {
  if (const std::optional<RoundsPlan> earlier = read_rounds_plan(run)) {
    const bool is_same_shape = earlier->parts == plan.parts && earlier->rounds == plan.rounds;
    if (is_same_shape && is_same_training(tools, earlier->arguments, plan.arguments)) return;
    throw usage_error(fmt::format("{} holds another run: --parts {} --rounds {} -- train {}", run.string(),
                                  earlier->parts, earlier->rounds, shell_line(earlier->arguments)),
                      "give those options to go on with it, or choose another folder with -o");
  }
  refuse_other_work(run, {kSweepFile, kConfigFile});
  for (const Path& path : {run / kMetricsFile, run / kFinalModelFile, run / kBestModelFile, round_folder(run, 1)}) {
    if (std::error_code absent; std::filesystem::exists(path, absent))
      throw Error(fmt::format("{} is in the way, and is not of a run in parts", path.string()),
                  "choose another folder with -o");
  }
}

}  // namespace

SubmitOutcome submit_parts(const SubmitOptions& options, const Path& tools) {
  if (options.queue_ahead)
    throw usage_error("--queue-ahead cannot go with --parts", "where jobs cannot submit, use --wait");
  const Path run = call_for_tasks(tools, options.command, "--parts").value_of("--output", "-o").value_or("");
  if (run.empty() || is_stream(run))
    throw usage_error("train needs -o RUN on its command line", "the rounds and the final model go there");
  const std::optional<RoundsPlan> earlier = read_rounds_plan(run);
  const Path work_folder = folder_for_tasks(earlier ? std::optional(earlier->work_folder) : std::nullopt);
  ToolCall call = call_for_tasks(tools, options.command, "--parts", work_folder);
  for (const char* flag : {"--part", "--round"}) {
    if (call.has(flag) || call.configured(flag))
      throw usage_error(fmt::format("train's {} cannot go with --parts, which sets it", flag), "leave it out");
  }
  call.remove("--output", "-o");

  RoundsPlan plan{options.parts.value(), options.rounds.value_or(1), work_folder, call.arguments()};
  if (earlier) plan.sample_order = earlier->sample_order;
  // The last part is the smallest.
  const auto rehearse = [&] {
    return rehearse_for(options, call,
                        {fmt::format("--part={0}/{0}", plan.parts), fmt::format("--round=1/{}", plan.rounds)});
  };
  Rehearsal rehearsal = rehearse();
  if (!options.rounds && rehearsal.fault && options.inputs_later) throw usage_error("--inputs-later needs --rounds");
  if (!options.rounds && !rehearsal.fault) {
    plan.rounds = std::clamp<int64_t>(rehearsal.epochs, 1, kMostUsualRounds);
    rehearsal = rehearse();
  }
  heed_rehearsal(options, rehearsal);
  check_parts_folder(run, plan, tools);

  const bool has_finished = std::ssize(read_metrics_log(run / kMetricsFile)) >= plan.rounds;
  return launch_work(options, call,
                     {.folder = run,
                      .most_at_once = has_finished ? 0 : plan.parts,
                      .usual_at_once = plan.parts,
                      .most_usual_jobs = plan.parts,
                      .cores = usable_cores(),
                      .largest = rehearsal,
                      .check_folder = [&] { check_parts_folder(run, plan, tools); },
                      .write_plan = [&] { write_rounds_plan(run, plan); },
                      .open = [&] { return open_rounds(run, tools, usable_cores()); }});
}

}  // namespace convoy
