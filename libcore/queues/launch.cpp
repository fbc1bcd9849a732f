#include "queues/launch.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/exit_status.h"
#include "base/io/console.h"
#include "base/io/json.h"
#include "base/io/unfinished.h"
#include "base/os/machine.h"
#include "base/text.h"
#include "queues/chain.h"
#include "queues/queue_watch.h"
#include "workdir/run_files.h"
#include "workdir/sweep_files.h"

namespace convoy {
namespace {

void refuse_queue_options(const SubmitOptions& options) {
  const Resources& asked = options.resources;
  const std::initializer_list<std::pair<const char*, bool>> flags{
      {"--nodes", asked.nodes > 1},
      {"--ranks-per-node", options.ranks_per_node > 1},
      {"--gpus", asked.gpus > 0},
      {"--memory", asked.memory.has_value()},
      {"--walltime", options.walltime != SubmitOptions().walltime},
      {"--queue", !asked.queue.empty()},
      {"--account", !asked.account.empty()},
      {"--pe", !asked.parallel_environment.empty()},
      {"--directive", !asked.directives.empty()},
      {"--setup", !options.setup.empty()},
      {"--max-jobs", options.max_jobs.has_value()},
      {"--retries", options.retries.has_value()},
      {"--inputs-later", options.inputs_later},
      {"--print", options.print}};
  for (const auto& [flag, is_given] : flags) {
    if (is_given)
      throw usage_error(fmt::format("{} is for a batch queue, and --scheduler is local", flag),
                        "add --scheduler auto, or leave it out");
  }
}

/// Many small tasks use cores better than a few large ones, as far as the memory goes.
WorkerOptions share_cores(const SubmitOptions& options, const ToolCall& call, const WorkLaunch& launch) {
  const std::optional<std::string> own = call.setting("--threads");
  const std::optional<int64_t> threads =
      options.cpus && !call.has("--threads") ? *options.cpus : parse_integer(own.value_or(""));
  const int64_t in_memory = memory_limit() / (launch.largest.memory_bytes + (int64_t{64} << 20));
  const int64_t usual =
      launch.largest.uses_gpu ? 1 : std::min({launch.cores / threads.value_or(1), in_memory, launch.usual_at_once});
  const int64_t parallel =
      std::clamp<int64_t>(options.parallel.value_or(usual), 1, std::max<int64_t>(1, launch.most_at_once));
  return {call.tools(), static_cast<int>(parallel),
          static_cast<int>(threads.value_or(std::max<int64_t>(1, launch.cores / parallel))), launch.time_limit};
}

/// The plan is written only once `queue` has succeeded. Jobs that start at once wait for the folder's TaskLock.
std::unique_ptr<TaskQueue> begin_work(const WorkLaunch& launch, const std::function<void()>& queue) {
  {
    NewFolders folders;
    folders.make(launch.folder);
    std::optional<Unfinished> new_claim;
    if (!std::filesystem::exists(launch.folder / kClaimFile)) new_claim.emplace(launch.folder / kClaimFile);
    const TaskLock turn = TaskLock::wait_for(launch.folder);
    // Another command may have been first, and its jobs lock this very file.
    if (new_claim && (is_sweep_folder(launch.folder) || is_run_folder(launch.folder))) new_claim->keep();
    launch.check_folder();
    if (queue) queue();
    if (new_claim) new_claim->keep();
    launch.write_plan();
  }
  std::unique_ptr<TaskQueue> tasks = launch.open();
  tasks->forgive();
  return tasks;
}

std::string with_keys(const std::string& json, const Json& more) {
  Json results = Json::parse(json);
  results.update(more);
  return json_text(results);
}

SubmitOutcome launch_here(const SubmitOptions& options, const ToolCall& call, const WorkLaunch& launch) {
  refuse_queue_options(options);
  const WorkerOptions worker = share_cores(options, call, launch);
  const std::unique_ptr<TaskQueue> tasks = begin_work(launch, {});
  if (launch.most_at_once > 0)
    note(fmt::format("running {} at a time, with {} each", worker.parallel, count_text(worker.threads, "thread")));
  SubmitOutcome outcome = work_here(*tasks, worker);
  outcome.results.json = with_keys(outcome.results.json, {{"scheduler", "local"}, {"status", outcome.status}});
  return outcome;
}

/// Works out why an array's jobs have all left the queue with work still to do.
ChainEnd array_outcome(const JobFolder& folder, int max_jobs) {
  for (const JobFolder& chain : folder.chains()) {
    if (ChainEnd end = chain_outcome(chain, max_jobs); end.failure) return end;
  }
  return {kExitFailed, Error("the jobs have ended, and some work is left", "the same command goes on")};
}

SubmitOutcome launch_array(const SubmitOptions& options, const ToolCall& call, const WorkLaunch& launch) {
  const int64_t usual = std::min(launch.usual_at_once, launch.most_usual_jobs);
  const auto tasks = static_cast<int>(std::clamp<int64_t>(launch.most_at_once, 1, options.parallel.value_or(usual)));
  JobPlan plan = plan_array(options, call, launch.folder, tasks);
  plan.chain->time_limit = launch.time_limit;
  const std::unique_ptr<Scheduler> scheduler = scheduler_for(options);
  const JobFolder folder = JobFolder::next_in(plan.chain->run / kJobsFolder);
  const std::string script = job_script(plan, *scheduler, folder);
  Json queued{{"scheduler", kSchedulerNames.name(scheduler->facts().kind)}, {"script", script}};
  if (options.print) return {{script, json_text(queued)}};

  if (launch.most_at_once == 0) {
    note("the work is done, so no job is queued");
    const Outcome results = launch.open()->results();
    const int status = results.failure ? kExitFailed : kExitDone;
    return {{results.text, with_keys(results.json, {{"scheduler", queued["scheduler"]}, {"status", status}}),
             results.failure},
            status};
  }

  if (tasks > 1) require_locks_between_hosts(launch.folder);
  std::string job;
  const std::unique_ptr<TaskQueue> queue = begin_work(launch, [&] {
    refuse_second_submission(*scheduler, launch.folder);
    job = queue_submission(*scheduler, folder, script, tasks);
  });
  note(fmt::format("{} has queued job {}: {} of {} each, with successors while work is left", scheduler->facts().title,
                   job, count_text(tasks, "task"), plan.resources.walltime_text()));
  note(fmt::format("the script and the logs are in {}; `{}` shows how far it is", folder.path().string(),
                   shell_line({"convoy", "inspect", launch.folder.string()})));

  if (options.wait) wait_for_submission(*scheduler, folder, plan.chain->max_jobs);
  const Outcome results = queue->results();
  ChainEnd end;
  if (options.wait && results.failure) end = {kExitFailed, results.failure};
  if (options.wait && !results.failure && queue->tasks_left() > 0) end = array_outcome(folder, plan.chain->max_jobs);
  add_submission(queued, folder, options.wait ? std::optional(end.status) : std::nullopt);
  return {{options.wait ? results.text : without_cluster(job) + '\n', with_keys(results.json, queued), end.failure},
          end.status};
}

}  // namespace

SubmitOutcome work_here(TaskQueue& tasks, const WorkerOptions& worker) {
  const bool is_whole = run_worker(tasks, worker);
  const Outcome results = tasks.results();
  if (!is_whole) note("stopped early; the unfinished work can go on from its checkpoints");
  return {results, results.failure ? kExitFailed : (is_whole ? kExitDone : kExitStopped)};
}

SubmitOutcome launch_work(const SubmitOptions& options, const ToolCall& call, const WorkLaunch& launch) {
  return options.scheduler == SchedulerKind::Local ? launch_here(options, call, launch)
                                                   : launch_array(options, call, launch);
}

SubmitOutcome work_on(const WorkOptions& options, const Path& tools) {
  const int cores = options.threads.value_or(usable_cores());
  WorkerOptions worker{tools, options.parallel, std::max(1, cores / options.parallel), {}, options.launcher, {}, false};
  if (options.time_limit) worker.time_limit = parse_duration(*options.time_limit, "--time-limit");
  if (options.checkpoint_every) {
    parse_duration(*options.checkpoint_every, "--checkpoint-every");
    worker.extra = {"--checkpoint-every", *options.checkpoint_every};
  }
  const Path& folder = options.folder;
  refresh_nfs_cache(folder);
  // The command that has queued this job may still be writing the plan.
  if (std::filesystem::exists(folder / kClaimFile)) TaskLock::wait_for(folder);
  try {
    if (is_sweep_folder(folder)) return work_here(*open_sweep(folder), worker);
    if (std::filesystem::exists(folder / kRoundsFile)) return work_here(*open_rounds(folder, tools, cores), worker);
  } catch (const RanksLost& error) {
    return {{.failure = static_cast<const Error&>(error)}, RanksLost::kStatus};
  }
  throw Error(fmt::format("{} holds neither a sweep nor a run in parts", folder.string()),
              "name the -o of `convoy sweep` or `convoy submit --parts`");
}

}  // namespace convoy
