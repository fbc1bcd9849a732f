#include "queues/submit.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/io/console.h"
#include "queues/chain.h"
#include "queues/queue_watch.h"

namespace convoy {
namespace {

void refuse_options_of_parts(const SubmitOptions& options) {
  if (options.rounds || options.parallel)
    throw usage_error(fmt::format("{} needs --parts", options.rounds ? "--rounds" : "--parallel"),
                      "say how many jobs train side by side");
  if (options.scheduler == SchedulerKind::Local)
    throw usage_error("--scheduler local is for --parts", "to run a tool here, call it without submit");
}

void queue_successors(const Scheduler& scheduler, const JobFolder& folder, int max_jobs) {
  for (int queued = 1; queued < max_jobs; ++queued) {
    try {
      extend_chain(scheduler, folder);
    } catch (const Error& error) {
      warn(fmt::format("only {} of the {} jobs are queued: {}", queued, max_jobs, error.what()));
      return;
    }
  }
}

}  // namespace

void add_submission(Json& results, const JobFolder& folder, std::optional<int> status) {
  std::vector<std::string> jobs;
  for (const JobFolder& chain : folder.chains()) {
    for (const std::string& job : chain.ids()) {
      if (std::ranges::count(jobs, without_cluster(job)) == 0) jobs.push_back(without_cluster(job));
      if (job != without_cluster(job)) results["cluster"] = job.substr(job.find(';') + 1);
    }
  }
  results["job_id"] = jobs.at(0);
  results["jobs"] = jobs;
  results["folder"] = folder.path().string();
  results["status"] = status ? Json(*status) : Json();
}

SubmitOutcome submit(const SubmitOptions& options, const Path& tools) {
  if (options.parts) return submit_parts(options, tools);
  refuse_options_of_parts(options);
  const JobPlan plan = plan_job(options, tools);
  const std::unique_ptr<Scheduler> scheduler = scheduler_for(options);
  const Scheduler::Facts facts = scheduler->facts();
  const JobFolder folder =
      JobFolder::next_in(plan.chain ? plan.chain->run / kJobsFolder : plan.work_folder / "convoy-jobs");
  const std::string script = job_script(plan, *scheduler, folder);
  Json results{{"scheduler", kSchedulerNames.name(facts.kind)}, {"script", script}};
  if (options.print) return {{script, json_text(results)}};

  // The second chain's job would wait its turn, only to find the run locked.
  if (plan.chain) refuse_second_submission(*scheduler, plan.chain->run);
  const int max_jobs = plan.chain ? plan.chain->max_jobs : 1;
  const std::string job = queue_submission(*scheduler, folder, script, 0);
  if (options.queue_ahead) queue_successors(*scheduler, folder, max_jobs);
  note(fmt::format("{} has queued job {}, for {}{}", facts.title, job, plan.resources.walltime_text(),
                   max_jobs > 1 ? fmt::format("; up to {} more follow until the run has finished", max_jobs - 1) : ""));
  note(fmt::format("the script and the logs are in {}", folder.path().string()));

  if (options.wait) wait_for_submission(*scheduler, folder, max_jobs);
  const ChainEnd end = options.wait ? chain_outcome(folder, max_jobs) : ChainEnd();
  if (options.wait && end.status == 0)
    note(fmt::format("done; the results are in {}", folder.log_of(folder.last_event().value().job).string()));
  add_submission(results, folder, options.wait ? std::optional(end.status) : std::nullopt);
  return {{without_cluster(job) + '\n', json_text(results), end.failure}, end.status};
}

}  // namespace convoy
