#include "queues/submit_options.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "base/io/console.h"
#include "base/text.h"
#include "queues/rehearsal.h"

namespace convoy {
namespace {

constexpr int kDefaultMaxJobs = 100;
constexpr int kDefaultRetries = 3;
constexpr int64_t kMostCpus = 4096;

/// A rank gets a core for each thread, and the other way round. --cpus overrides a config file, as any flag does.
int cpus_for(const SubmitOptions& options, const ToolCall& call) {
  const std::string configured = options.cpus ? "" : call.configured("--threads").value_or("");
  const std::optional<int64_t> threads = parse_integer(call.value_of("--threads").value_or(configured));
  const int cpus = options.cpus.value_or(std::clamp<int64_t>(threads.value_or(1), 1, kMostCpus));
  if (threads && *threads > cpus)
    warn(fmt::format("--threads {} is more than --cpus {}, so the threads will take turns", *threads, cpus));
  if (!threads && !options.cpus && call.takes("--threads")) note("each rank gets one core; --cpus asks for more");
  return cpus;
}

void check_launch(const Resources& resources, const ToolCall& call) {
  if (resources.ranks() == 1) return;
  if (!call.uses_mpi()) {
    throw usage_error(
        fmt::format("{} is one process, so it cannot use {}", call.name(), count_text(resources.ranks(), "rank")),
        "leave out --nodes and --ranks-per-node; --cpus gives it more cores");
  }
  if (std::ranges::count(call.arguments(), ":") > 0)
    throw usage_error("mpirun takes an argument \":\" for the start of another program", "write that path as ./:");
}

void check_setup(const std::string& command) {
  const ProgramResult parsed = run_program({"bash", "-n", "-c", "--", command});
  if (parsed.status == 0) return;
  throw usage_error(fmt::format("--setup {} is not a shell command: {}", in_quotes(command), parsed.complaint()),
                    "check its quotes and brackets");
}

RunChain plan_chain(const SubmitOptions& options, const ToolCall& call) {
  check_repeatable(call);
  heed_rehearsal(options, rehearse_for(options, call));
  const std::string run = call.value_of("--output", "-o").value_or("");
  if (run.empty())
    throw usage_error("train needs -o RUN on its command line", "the jobs' script and logs go there too");
  if (options.queue_ahead && !options.max_jobs)
    throw usage_error("--queue-ahead needs --max-jobs",
                      "say how many jobs to queue; those that are not needed end at once");
  const std::optional<std::string> limit = call.setting("--time-limit");
  return {std::filesystem::absolute(run), options.max_jobs.value_or(kDefaultMaxJobs),
          options.retries.value_or(kDefaultRetries), options.queue_ahead,
          limit ? std::optional(parse_duration(*limit, "--time-limit")) : std::nullopt};
}

/// Returns a --checkpoint-every flag if the walltime needs one. With train's default of ten minutes, which every run's
/// config.toml repeats, a short job that is killed would save nothing.
Words saving_within_walltime(const ToolCall& call, int64_t walltime) {
  constexpr int64_t kUsualSaveInterval = 600;
  const std::string flag = "--checkpoint-every";
  const int64_t interval = std::max<int64_t>(walltime / 4, 1);
  if (interval >= kUsualSaveInterval || call.has(flag)) return {};
  const std::optional<std::string> configured = call.configured(flag);
  if (configured && parse_duration(*configured, flag) <= static_cast<double>(interval)) return {};
  return {flag, fmt::format("{}s", interval)};
}

/// Plans everything except the tool's arguments, its cores and its chain.
JobPlan outline_job(const SubmitOptions& options, const ToolCall& call) {
  JobPlan plan{resources_with_ranks(options, call), std::filesystem::current_path(), call.tools(), call.name()};
  plan.resources.walltime = parse_walltime(options.walltime);
  check_resources(plan.resources);
  check_launch(plan.resources, call);
  call.check_flags();
  for (const std::string& command : options.setup) check_setup(command);
  plan.setup = options.setup;
  for (const char* name : {"PATH", "LD_LIBRARY_PATH"}) {
    const char* value = std::getenv(name);
    if (value != nullptr && *value != '\0') plan.search_paths.emplace_back(name, value);
  }
  return plan;
}

}  // namespace

Resources resources_with_ranks(const SubmitOptions& options, const ToolCall& call) {
  Resources resources = options.resources;
  resources.ranks_per_node = options.ranks_per_node.value_or(call.uses_mpi() ? std::max(resources.gpus, 1) : 1);
  return resources;
}

void check_repeatable(const ToolCall& call) {
  if (call.has("--force")) {
    throw usage_error("train's --force would make every job start the run again",
                      "leave it out, and remove the old run or choose another folder with -o");
  }
  if (std::ranges::count(call.arguments(), "--") > 0)
    throw usage_error("train has no use for a second --", "leave it out; each job adds options after yours");
}

void heed_rehearsal(const SubmitOptions& options, const Rehearsal& rehearsal) {
  const std::optional<Error>& fault = rehearsal.fault;
  if (!fault) return;
  if (fault->kind() == ErrorKind::Usage || options.scheduler == SchedulerKind::Local) throw Error(*fault);
  if (!options.print && !options.inputs_later) {
    throw Error(fault->what(), fmt::format("{}{}if this will be right when the job starts, give submit --inputs-later",
                                           fault->hint(), fault->hint().empty() ? "" : "; or, "));
  }
  note(fmt::format("the rest of train's checks wait for the job, since for now: {}", fault->what()));
}

std::unique_ptr<Scheduler> scheduler_for(const SubmitOptions& options) {
  std::unique_ptr<Scheduler> scheduler = make_scheduler(options.scheduler);
  const Scheduler::Facts facts = scheduler->facts();
  if (!options.resources.parallel_environment.empty() && facts.kind != SchedulerKind::GridEngine)
    throw usage_error(fmt::format("--pe is for Grid Engine, and the scheduler is {}", facts.title), "leave it out");
  for (const std::string& name : scheduler->interfering_variables(options.resources)) unsetenv(name.c_str());
  return scheduler;
}

JobPlan plan_array(const SubmitOptions& options, const ToolCall& call, const Path& folder, int tasks) {
  JobPlan plan = outline_job(options, call);
  plan.tool = "work";
  plan.tasks = tasks;
  plan.chain = {std::filesystem::absolute(folder), options.max_jobs.value_or(kDefaultMaxJobs),
                options.retries.value_or(kDefaultRetries)};
  plan.resources.cpus = cpus_for(options, call);
  plan.arguments = {plan.chain->run.string(), "--threads", std::to_string(plan.resources.cpus)};
  append_words(plan.arguments, saving_within_walltime(call, plan.resources.walltime));
  return plan;
}

JobPlan plan_job(const SubmitOptions& options, const Path& tools) {
  ToolCall call(tools, options.command);
  JobPlan plan = outline_job(options, call);
  if (call.name() == "train" && !call.has("--dry-run")) {
    plan.chain = plan_chain(options, call);
    if (const Words saving = saving_within_walltime(call, plan.resources.walltime); !saving.empty())
      call.add_default(saving[0], saving[1]);
  } else if (options.queue_ahead || options.retries) {
    throw usage_error(fmt::format("{} is for a run that takes several jobs, and this {} is one job",
                                  options.queue_ahead ? "--queue-ahead" : "--retries", call.name()));
  }
  // Where the scheduler does not confine a job, the tool would take every core of the node.
  plan.resources.cpus = cpus_for(options, call);
  call.add_default("--threads", std::to_string(plan.resources.cpus));
  plan.arguments = call.arguments();
  return plan;
}

}  // namespace convoy
