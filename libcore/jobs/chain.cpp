#include "jobs/chain.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <thread>

#include "base/console.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "jobs/job_script.h"

namespace convoy {
namespace {

bool wants_successor(const JobEvent& event) { return event.name == "stopped" || event.name == "overran"; }

std::string advice_on_refusal(const Scheduler::Facts& facts) {
  return fmt::format("--print shows the script; {}", facts.kind == SchedulerKind::GridEngine
                                                         ? "`qconf -spl` lists the values for --pe"
                                                         : "see whether the site needs --queue or --account");
}

}  // namespace

std::optional<std::string> find_job_id(const std::string& output) {
  std::optional<std::string> id;
  for (const std::string_view line : split(output, '\n')) {
    const std::string_view word = trim(split(line, ';').front());  // sbatch may add ";CLUSTER"
    if (!word.empty() && std::isdigit(static_cast<unsigned char>(word.front())) != 0 &&
        word.find_first_of(" /") == std::string_view::npos)
      id = word;
  }
  return id;
}

std::string Chain::extend() const {
  const std::optional<Path> plain_folder = folder_.for_scheduler();
  Words command = scheduler_.submit_command(plain_folder);
  if (const std::vector<std::string> ids = folder_.ids(); !ids.empty()) {
    // PBS rejects a job that waits for one which it has forgotten.
    if (state() != JobState::Gone) append_words(command, scheduler_.after_flags(ids.back()));
    append_words(command, scheduler_.variable_flags(fmt::format("{}={}", kJobNumberVariable, ids.size() + 1)));
  }
  if (plain_folder) command.push_back(folder_.script().string());
  const ProgramResult result =
      run_program(command, plain_folder ? ProgramSetting{*plain_folder} : ProgramSetting{"/", folder_.script()});
  if (result.status != 0)
    throw Error(fmt::format("{} refused the job: {}", command[0], result.complaint()),
                advice_on_refusal(scheduler_.facts()));
  const std::optional<std::string> id = find_job_id(result.output);
  if (!id) {
    throw Error(fmt::format("{} printed no job id: {}", command[0], result.complaint()),
                "see whether it queued the job all the same, and whether --scheduler is right");
  }
  if (!trim(result.errors).empty()) warn(result.complaint());
  folder_.add_id(*id);
  return *id;
}

JobState Chain::state() const {
  const std::vector<std::string> ids = folder_.ids();
  if (ids.empty()) return JobState::Gone;
  const Words command = scheduler_.status_command(ids.back());
  return find_program({command[0]}) ? scheduler_.read_state(run_program(command)) : JobState::Unknown;
}

void Chain::wait_for(const std::string& job) const {
  constexpr double kLongestSilence = 3600;
  const Words command = scheduler_.status_command(job);
  const Stopwatch waited;
  double answered_at = 0;
  bool has_warned = false;
  while (true) {
    const ProgramResult answer = run_program(command);
    const JobState state = scheduler_.read_state(answer);
    if (state == JobState::Gone) return;
    if (state == JobState::Broken) {
      throw Error(fmt::format("{} cannot start job {}", scheduler_.facts().title, job),
                  fmt::format("`{}` says why, and `{} {}` removes it", shell_line(command),
                              scheduler_.facts().cancel_program, job));
    }
    if (state == JobState::Present) {
      answered_at = waited.seconds();
    } else if (!has_warned) {
      warn(fmt::format("{} failed, and will be tried again: {}", command[0], answer.complaint()));
      has_warned = true;
    } else if (waited.seconds() - answered_at > kLongestSilence) {
      throw Error(fmt::format("{} has failed for an hour: {}", command[0], answer.complaint()),
                  fmt::format("the jobs may go on; their logs are in {}", folder_.path().string()));
    }
    // Promptly for a short job, and sparing the server for a long one.
    std::this_thread::sleep_for(std::chrono::duration<double>(std::clamp(waited.seconds() / 20, 0.2, 30.0)));
  }
}

ChainEnd Chain::wait() const {
  for (int64_t ended = 0;; ++ended) {
    if (ended == std::ssize(folder_.ids())) {
      const std::optional<JobEvent> last = folder_.last_event();
      if (!last || !wants_successor(*last) || last->number != ended || ended >= max_jobs_)
        return judge_chain(folder_, max_jobs_);
      note(fmt::format("job {} could not queue its successor, so that is done from here", last->job));
      extend();
    }
    const std::string job = folder_.ids().at(ended);
    if (ended > 0) note(fmt::format("waiting for job {}", job));
    wait_for(job);
  }
}

ChainEnd judge_chain(const JobFolder& folder, int max_jobs) {
  constexpr int kStopped = 75;
  const std::vector<std::string> ids = folder.ids();
  const JobEvent last = folder.last_event().value_or(JobEvent());
  const std::string see_log = fmt::format("see {}", folder.log_of(last.job).string());
  if (last.name == "finished") return {};
  if (last.name == "failed") {
    return {static_cast<int>(std::clamp<int64_t>(last.value, 1, 255)),
            Error(fmt::format("job {} failed with status {}", last.job, last.value), see_log)};
  }
  if (last.name == "stuck") {
    return {1, Error("a job used up its walltime and saved no progress",
                     fmt::format("ask for a longer --walltime; the logs are in {}", folder.path().string()))};
  }
  if (wants_successor(last) && last.number >= max_jobs) {
    return {kStopped,
            Error(fmt::format("the run has not finished in the {} that --max-jobs allows", count_text(max_jobs, "job")),
                  "the same command goes on from its checkpoint")};
  }
  if (last.number > 0 && !wants_successor(last))
    return {1, Error(fmt::format("job {} was cancelled or killed", last.job), see_log)};
  const std::string job = last.number < std::ssize(ids) && last.number >= 0 ? ids[last.number] : last.job;
  return {1, Error(fmt::format("job {} was cancelled or killed before it began its work", job),
                   fmt::format(
                       "if you did not cancel it, look for its log in {}, which compute nodes must be able to write",
                       folder.path().string()))};
}

}  // namespace convoy
