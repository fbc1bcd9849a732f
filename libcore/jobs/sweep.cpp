#include "jobs/sweep.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/duration.h"
#include "base/folder_lock.h"
#include "base/machine.h"
#include "base/output_file.h"
#include "jobs/launch.h"
#include "model/run_files.h"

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
                "pass --resume to go on with it or --force to replace it, or choose another folder with -o");
  }
  const std::vector<int64_t> numbers = trial_numbers(folder);
  if (is_sweep_folder(folder) || numbers.empty()) return;
  throw Error(
      fmt::format("{} is in the way, and no sweep of convoy's is there", trial_folder(folder, numbers[0]).string()),
      "move it, or choose another folder with -o");
}

bool is_file_of_trial(const std::string& name) {
  return is_run_file_name(name) || target_of_leftover(name) || name == kTrialFile || name == kTaskLogFile ||
         name == kClaimFile || name == kFolderLockFile;
}

/// With the folder's claim, so that no job takes a trial meanwhile.
void require_idle_trials(const Path& sweep) {
  for (const int64_t number : trial_numbers(sweep)) {
    if (Claim::try_take(trial_folder(sweep, number))) continue;
    throw Error(fmt::format("a job is still training {}", trial_folder(sweep, number).string()),
                "end the sweep's jobs first");
  }
}

void remove_trials(const Path& sweep) {
  for (const int64_t number : trial_numbers(sweep)) {
    const Path folder = trial_folder(sweep, number);
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
      if (is_file_of_trial(entry.path().filename().string())) std::filesystem::remove(entry.path());
    }
    std::error_code holds_other_files;
    std::filesystem::remove(folder, holds_other_files);
  }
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
  check_sweep_folder(options);
  const bool resumes = options.resume && is_sweep_folder(folder);
  if (options.resume && !resumes && options.jobs.command.empty())
    read_sweep_plan(folder);  // which says that it is not there
  const CheckedSweep checked =
      plan_sweep(options, resumes ? std::optional(read_sweep_plan(folder)) : std::nullopt, tools);
  const SweepPlan& plan = checked.plan;

  const auto check_folder = [&] {
    check_sweep_folder(options);
    if (options.force) require_idle_trials(folder);
  };
  const auto write_plan = [&] {
    if (options.force) remove_trials(folder);
    write_sweep_plan(folder, plan);
    if (options.retry_failed) revive_failed_trials(folder, plan);
  };
  const int64_t useful_jobs = ceil_div(plan.trials, plan.search.kind == SearchKind::Bayes ? kBayesTrialsPerJob : 1);
  const int64_t settled = resumes && !options.retry_failed ? count_settled(read_trials(folder, plan)) : 0;
  return launch_campaign(options.jobs, checked.call,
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
