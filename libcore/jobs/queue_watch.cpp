#include "jobs/queue_watch.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <thread>
#include <utility>

#include "base/console.h"
#include "base/stopwatch.h"
#include "jobs/chain.h"

namespace convoy {
namespace {

constexpr double kLongestSilence = 3600;

/// Asks the scheduler about each job once between two pauses.
class QueueWatch {
 public:
  QueueWatch(const Scheduler& scheduler, Path logs) : scheduler_(scheduler), logs_(std::move(logs)) {}

  bool has_left(const std::string& job) {
    if (gone_.contains(job)) return true;
    if (!asked_.insert(job).second || ask(job) != JobState::Gone) return false;
    gone_.insert(job);
    since_news_ = {};
    return true;
  }

  /// Briefly for a short job, and sparing the server for a long one.
  void pause() {
    std::this_thread::sleep_for(std::chrono::duration<double>(std::clamp(since_news_.seconds() / 20, 0.2, 30.0)));
    asked_.clear();
  }

 private:
  JobState ask(const std::string& job) {
    const Words command = scheduler_.status_command(job);
    const ProgramResult answer = run_program(command);
    const JobState state = scheduler_.read_state(answer);
    if (state == JobState::Broken) {
      throw Error(fmt::format("{} cannot start job {}", scheduler_.facts().title, job),
                  fmt::format("`{}` says why, and `{} {}` removes it", shell_line(command),
                              scheduler_.facts().cancel_program, job));
    }
    if (state != JobState::Unknown) {
      since_answer_ = {};
    } else if (!std::exchange(has_warned_, true)) {
      warn(fmt::format("{} failed, and will be tried again: {}", command[0], answer.complaint()));
    } else if (since_answer_.seconds() > kLongestSilence) {
      throw Error(fmt::format("{} has failed for an hour: {}", command[0], answer.complaint()),
                  fmt::format("the jobs may go on; their logs are in {}", logs_.string()));
    }
    return state;
  }

  const Scheduler& scheduler_;
  Path logs_;
  std::set<std::string> gone_;
  std::set<std::string> asked_;
  Stopwatch since_news_;
  Stopwatch since_answer_;
  bool has_warned_ = false;
};

struct FollowedChain {
  JobFolder folder;
  int64_t ended = 0;  ///< jobs

  bool goes_on(const Scheduler& scheduler, QueueWatch& queue, int max_jobs) {
    while (ended < std::ssize(folder.ids())) {
      if (!queue.has_left(folder.ids()[ended])) return true;
      if (++ended == std::ssize(folder.ids())) step_in(scheduler, max_jobs);
      if (ended < std::ssize(folder.ids())) note(fmt::format("waiting for job {}", folder.ids()[ended]));
    }
    return false;
  }

  void step_in(const Scheduler& scheduler, int max_jobs) const {
    const std::optional<JobEvent> last = folder.last_event();
    if (!last || !wants_successor(*last) || last->number != ended || ended >= max_jobs) return;
    note(fmt::format("job {} could not queue its successor, so that is done from here", last->job));
    Chain(scheduler, folder).extend();
  }
};

}  // namespace

void wait_for_submission(const Scheduler& scheduler, const JobFolder& folder, int max_jobs) {
  std::vector<FollowedChain> chains;
  for (const JobFolder& chain : folder.chains()) chains.push_back({chain});
  for (QueueWatch queue(scheduler, folder.path());; queue.pause()) {
    bool any_goes_on = false;
    for (FollowedChain& chain : chains) any_goes_on |= chain.goes_on(scheduler, queue, max_jobs);
    if (!any_goes_on) return;
  }
}

}  // namespace convoy
