#include "queues/sweep/sweep.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/io/console.h"
#include "base/io/output_file.h"
#include "base/os/machine.h"
#include "base/text.h"
#include "queues/launch.h"
#include "queues/sweep/sweep_inputs.h"
#include "queues/sweep/sweep_replacement.h"
#include "workdir/input_files.h"
#include "workdir/run_files.h"

namespace convoy {
namespace {

constexpr int64_t kMostUsualJobs = 20;
// A Bayesian search learns only from trials that have ended.
constexpr int64_t kBayesTrialsPerJob = 4;

void check_sweep_folder(const SweepOptions& options) {
  const Path& folder = options.output;
  refuse_other_work(folder, {kRoundsFile, kMetricsFile});
  if (is_sweep_folder(folder) && !options.resume && !options.force) {
    throw Error(fmt::format("{} already holds a sweep", folder.string()),
                "pass --resume to go on with it, or choose another folder with -o; --force replaces it");
  }
  const std::vector<int64_t> numbers = trial_numbers(folder);
  if (is_sweep_folder(folder) || numbers.empty()) return;
  throw Error(
      fmt::format("{} is in the way, and no sweep of convoy's is there", trial_folder(folder, numbers[0]).string()),
      "move it, or choose another folder with -o");
}

/// Call it with the folder's TaskLock held, so that no job takes a trial meanwhile.
void require_idle_trials(const Path& sweep) {
  for (const int64_t number : trial_numbers(sweep)) {
    if (TaskLock::try_take(trial_folder(sweep, number))) continue;
    throw Error(fmt::format("a job is still training {}", trial_folder(sweep, number).string()),
                "end the sweep's jobs first");
  }
}

/// Returns the folder for the new sweep.
Path begin_replacement(const Path& sweep) {
  if (!is_sweep_folder(sweep)) return sweep;
  Path replacement = next_replacement_folder(sweep);
  std::filesystem::create_directory(replacement);
  note(fmt::format("the earlier sweep stays until this one has finished, in {}", replacement.string()));
  return replacement;
}

void revive_failed_trials(const Path& sweep, const SweepPlan& plan) {
  for (const auto& [number, trial] : read_trials(sweep, plan)) {
    if (trial.state == TrialState::Failed)
      write_trial(sweep, number, plan, {.point = trial.point, .rungs = trial.rungs});
  }
}

}  // namespace

SubmitOutcome sweep(const SweepOptions& options, const Path& tools) {
  const Path& folder = options.output;
  if (is_stream(folder)) throw usage_error("a sweep is a folder, so it cannot go to a pipe", "name a folder: -o DIR");
  if (options.retry_failed && !options.resume) throw usage_error("--retry-failed needs --resume");
  if (options.threads && options.jobs.scheduler != SchedulerKind::Local)
    throw usage_error("--threads is the cores to share out on this host", "give --cpus for each job");
  const std::optional<double> time_limit =
      options.time_limit ? std::optional(parse_duration(*options.time_limit, "--time-limit")) : std::nullopt;
  if (is_half_adopted(folder)) {
    const TaskLock turn = TaskLock::wait_for(folder);
    complete_adoption(folder);
  }
  if (options.resume && !options.retry_failed && current_sweep_folder(folder) != folder) {
    const TaskLock turn = TaskLock::wait_for(folder);
    give_up_failed_replacements(folder);
  }
  check_sweep_folder(options);
  const bool resumes = options.resume && is_sweep_folder(folder);
  if (options.resume && !resumes && options.jobs.command.empty())
    read_sweep_plan(folder);  // throws the error for a missing sweep
  const CheckedSweep checked = plan_sweep(
      options, resumes ? std::optional(read_fingerprinted_plan(current_sweep_folder(folder))) : std::nullopt, tools);
  const SweepPlan& plan = checked.plan;
  if (options.force) protect_inputs(files_to_replace(folder), input_paths(plan));

  const auto check_folder = [&] {
    check_sweep_folder(options);
    if (options.force) require_idle_trials(current_sweep_folder(folder));
  };
  const auto write_plan = [&] {
    const Path place = options.force ? begin_replacement(folder) : current_sweep_folder(folder);
    write_sweep_plan(place, plan);
    if (options.retry_failed) revive_failed_trials(place, plan);
  };
  const int64_t useful_jobs = ceil_div(plan.trials, plan.search.kind == SearchKind::Bayes ? kBayesTrialsPerJob : 1);
  const int64_t settled =
      resumes && !options.retry_failed ? count_settled(read_trials(current_sweep_folder(folder), plan)) : 0;
  return launch_work(options.jobs, checked.call,
                     {.folder = folder,
                      .most_at_once = std::max<int64_t>(0, plan.trials - settled),
                      .usual_at_once = useful_jobs,
                      .most_usual_jobs = kMostUsualJobs,
                      .cores = options.threads.value_or(usable_cores()),
                      .time_limit = time_limit,
                      .largest = checked.largest,
                      .check_folder = check_folder,
                      .write_plan = write_plan,
                      .open = [&] { return open_sweep(folder); }});
}

}  // namespace convoy
