#include "queues/chain.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <set>

#include "base/exit_status.h"
#include "base/io/console.h"
#include "base/io/output_file.h"
#include "base/io/unfinished.h"
#include "base/text.h"
#include "queues/job_script.h"

namespace convoy {
namespace {

std::string advice_on_refusal(const Scheduler::Facts& facts) {
  return fmt::format("--print shows the script; {}", facts.kind == SchedulerKind::GridEngine
                                                         ? "`qconf -spl` lists the values for --pe"
                                                         : "see whether the site needs --queue or --account");
}

std::string queue_script(const Scheduler& scheduler, const JobFolder& folder, const Words& flags) {
  const std::optional<Path> plain_folder = folder.for_scheduler();
  Words command = scheduler.submit_command(plain_folder);
  append_words(command, flags);
  if (plain_folder) command.push_back(folder.script().string());
  const ProgramResult result =
      run_program(command, plain_folder ? ProgramSetting{*plain_folder} : ProgramSetting{"/", folder.script()});
  if (result.status != 0)
    throw Error(fmt::format("{} refused the job: {}", command[0], result.complaint()),
                advice_on_refusal(scheduler.facts()));
  const std::optional<std::string> id = find_job_id(result.output);
  if (!id) {
    throw Error(fmt::format("{} printed no job id: {}", command[0], result.complaint()),
                "see whether it queued the job all the same, and whether --scheduler is right");
  }
  if (!trim(result.errors).empty()) warn(result.complaint());
  // Grid Engine appends an array's tasks to the id, as in "12.1-4:1".
  return scheduler.facts().kind == SchedulerKind::GridEngine ? id->substr(0, id->find('.')) : *id;
}

JobState state_of(const Scheduler& scheduler, const std::string& job) {
  const Words command = scheduler.status_command(job);
  return find_program({command[0]}) ? scheduler.read_state(run_program(command)) : JobState::Unknown;
}

}  // namespace

bool wants_successor(const JobEvent& event) {
  return event.name == "stopped" || event.name == "overran" || event.name == "died" || event.name == "preempted";
}

std::optional<std::string> find_job_id(const std::string& output) {
  std::optional<std::string> id;
  for (const std::string_view line : split(output, '\n')) {
    const std::string_view word = trim(line);
    if (!word.empty() && is_digit(word.front()) && word.find_first_of(" /") == std::string_view::npos) id = word;
  }
  return id;
}

std::string extend_chain(const Scheduler& scheduler, const JobFolder& folder) {
  const std::vector<std::string> ids = folder.ids();
  Words flags;
  if (folder.task() > 0) {
    flags = scheduler.variable_flags(
        fmt::format("{}={},{}={}", kJobNumberVariable, ids.size() + 1, kTaskVariable, folder.task()));
  } else if (!ids.empty()) {
    // PBS rejects a job that waits for one which it has forgotten.
    if (!has_left_queue(state_of(scheduler, ids.back()))) flags = scheduler.after_flags(ids.back());
    append_words(flags, scheduler.variable_flags(fmt::format("{}={}", kJobNumberVariable, ids.size() + 1)));
  }
  std::string id = queue_script(scheduler, folder, flags);
  folder.add_id(id);
  return id;
}

std::string queue_submission(const Scheduler& scheduler, const JobFolder& folder, const std::string& script,
                             int tasks) {
  NewFolders parents;
  parents.make(folder.path().parent_path());
  if (!std::filesystem::create_directory(folder.path()))
    throw Error(fmt::format("another submit has just taken {}", folder.path().string()), "try again");
  Unfinished made_folder(folder.path());
  NewFolders task_folders;
  for (int task = 1; task <= tasks; ++task) task_folders.make(folder.of_task(task).path());
  std::deque<Unfinished> made_files;
  write_whole_file(made_files.emplace_back(folder.script()).path(), bytes_of(script));
  const std::vector<JobFolder> chains = folder.chains();
  // Create each history now: NFS may keep reporting a file as absent after another host has made it, but it does show
  // new lines in an existing file.
  for (const JobFolder& chain : chains)
    write_whole_file(made_files.emplace_back(chain.path() / kJobHistoryFile).path(), {});
  std::string job =
      tasks > 1 ? queue_script(scheduler, folder, scheduler.array_flags(tasks)) : extend_chain(scheduler, chains[0]);
  made_folder.keep();
  for (Unfinished& made : made_files) made.keep();
  for (int task = 0; tasks > 1 && task < tasks; ++task) chains[task].add_id(job);
  return job;
}

void refuse_second_submission(const Scheduler& scheduler, const Path& work) {
  const std::optional<JobFolder> earlier = JobFolder::latest_in(work / kJobsFolder);
  if (!earlier) return;
  std::set<std::string> asked;
  for (const JobFolder& chain : earlier->chains()) {
    const std::optional<JobEvent> last = chain.last_event();
    if (last &&
        (last->name == "finished" || last->name == "failed" || last->name == "stuck" || last->name == "exhausted"))
      continue;
    const std::vector<std::string> ids = chain.ids();
    if (ids.empty()) continue;
    for (const std::string& job : {ids.back(), chain.ids_with_standby().back()}) {
      if (!asked.insert(job).second || state_of(scheduler, job) != JobState::Present) continue;
      throw Error(fmt::format("job {} is already queued for {}", without_cluster(job), work.string()),
                  fmt::format("let it run, end it with `{}`, or choose another folder with -o",
                              shell_line(scheduler.cancel_command(job))));
    }
  }
}

ChainEnd chain_outcome(const JobFolder& folder, int max_jobs) {
  const std::vector<std::string> ids = folder.ids();
  const JobEvent last = folder.last_event().value_or(JobEvent());
  const std::string see_log = fmt::format("see {}", folder.log_of(last.job).string());
  if (last.name == "finished") return {};
  if (last.name == "failed") {
    return {static_cast<int>(std::clamp<int64_t>(last.value, 1, 255)),
            Error(fmt::format("job {} failed with status {}", last.job, last.value), see_log)};
  }
  if (last.name == "stuck") {
    return {kExitFailed, Error("a job used up its walltime and saved no progress",
                               fmt::format("ask for a longer --walltime; the logs are in {}", folder.path().string()))};
  }
  if (last.name == "exhausted") {
    return {kExitFailed, Error(fmt::format("{} in a row died without progress", count_text(last.value, "job")),
                               fmt::format("the logs in {} say why; the same command goes on from the checkpoint",
                                           folder.path().string()))};
  }
  if (wants_successor(last) && last.number >= max_jobs) {
    return {kExitStopped,
            Error(fmt::format("the run has not finished in the {} that --max-jobs allows", count_text(max_jobs, "job")),
                  "the same command goes on from its checkpoint")};
  }
  if (last.number > 0 && !wants_successor(last))
    return {kExitFailed, Error(fmt::format("job {} was cancelled or killed", last.job), see_log)};
  const std::string job =
      last.number < std::ssize(ids) && last.number >= 0 ? without_cluster(ids[last.number]) : last.job;
  return {
      kExitFailed,
      Error(fmt::format("job {} was cancelled or killed before it began its work", job),
            fmt::format("if you did not cancel it, look for its log in {}, which compute nodes must be able to write",
                        folder.path().string()))};
}

}  // namespace convoy
