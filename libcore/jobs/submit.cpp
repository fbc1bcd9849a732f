#include "jobs/submit.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/console.h"
#include "base/json.h"
#include "base/output_file.h"
#include "base/text.h"
#include "base/unfinished.h"
#include "jobs/chain.h"

namespace convoy {
namespace {

Path home_of_submissions(const JobPlan& plan) {
  return plan.chain ? plan.chain->run / "jobs" : plan.work_folder / "convoy-jobs";
}

/// The second chain's job would wait its turn, only to find the run locked.
void refuse_second_chain(const JobPlan& plan, const Scheduler& scheduler) {
  const std::optional<JobFolder> earlier = JobFolder::latest_in(home_of_submissions(plan));
  if (!earlier) return;
  const std::optional<JobEvent> last = earlier->last_event();
  if (last && (last->name == "finished" || last->name == "failed" || last->name == "stuck")) return;
  if (Chain(scheduler, *earlier, 1).state() != JobState::Present) return;
  const std::string job = earlier->ids().back();
  throw Error(fmt::format("job {} is already queued for {}", job, plan.chain->run.string()),
              fmt::format("let it run, end it with `{} {}`, or choose another folder with -o",
                          scheduler.facts().cancel_program, job));
}

/// Makes the folder, and removes it again unless the job is queued.
std::string queue_first_job(const Chain& chain, const JobFolder& folder, const std::string& script) {
  NewFolders parents;
  parents.make(folder.path().parent_path());
  if (!std::filesystem::create_directory(folder.path()))
    throw Error(fmt::format("another submit has just taken {}", folder.path().string()), "try again");
  Unfinished made_folder(folder.path());
  Unfinished made_script(folder.script());
  write_whole_file(folder.script(), bytes_of(script));
  // NFS may go on denying a file that another host has made, but not the new lines of one that was there.
  Unfinished made_history(folder.path() / kJobHistoryFile);
  write_whole_file(made_history.path(), {});
  std::string job = chain.extend();
  for (Unfinished* made : {&made_folder, &made_script, &made_history}) made->keep();
  return job;
}

void queue_successors(const Chain& chain, int max_jobs) {
  for (int queued = 1; queued < max_jobs; ++queued) {
    try {
      chain.extend();
    } catch (const Error& error) {
      warn(fmt::format("only {} of the {} jobs are queued: {}", queued, max_jobs, error.what()));
      return;
    }
  }
}

}  // namespace

SubmitOutcome submit(const SubmitOptions& options, const Path& tools) {
  const JobPlan plan = plan_job(options, tools);
  const std::unique_ptr<Scheduler> scheduler = make_scheduler(options.scheduler);
  const Scheduler::Facts facts = scheduler->facts();
  if (!plan.resources.parallel_environment.empty() && facts.kind != SchedulerKind::GridEngine)
    throw usage_error(fmt::format("--pe is for Grid Engine, and the scheduler is {}", facts.title), "leave it out");
  const JobFolder folder = JobFolder::next_in(home_of_submissions(plan));
  const std::string script = job_script(plan, *scheduler, folder);
  Json results{{"scheduler", kSchedulerNames.name(facts.kind)}, {"script", script}};
  if (options.print) return {{script, json_text(results)}};

  if (plan.chain) refuse_second_chain(plan, *scheduler);
  const int max_jobs = plan.chain ? plan.chain->max_jobs : 1;
  const Chain chain(*scheduler, folder, max_jobs);
  const std::string job = queue_first_job(chain, folder, script);
  if (options.queue_ahead) queue_successors(chain, max_jobs);
  note(fmt::format("{} has queued job {}, for {}{}", facts.title, job, plan.resources.walltime_text(),
                   max_jobs > 1 ? fmt::format("; up to {} more follow until the run has finished", max_jobs - 1) : ""));
  note(fmt::format("the script and the logs are in {}", folder.path().string()));

  const ChainEnd end = options.wait ? chain.wait() : ChainEnd();
  if (options.wait && end.status == 0)
    note(fmt::format("done; the results are in {}", folder.log_of(folder.last_event().value().job).string()));
  results["job_id"] = job;
  results["jobs"] = folder.ids();
  results["folder"] = folder.path().string();
  results["status"] = options.wait ? Json(end.status) : Json();
  return {{job + '\n', json_text(results), end.failure}, end.status};
}

}  // namespace convoy
