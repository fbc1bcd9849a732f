#include "queues/queue_watch.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <thread>
#include <utility>

#include "base/io/console.h"
#include "base/stopwatch.h"
#include "queues/chain.h"

namespace convoy {
namespace {

constexpr double kLongestSilence = 3600;

/// Asks the scheduler about each job once between two pauses.
class QueueWatch {
 public:
  QueueWatch(const Scheduler& scheduler, Path logs) : scheduler_(scheduler), logs_(std::move(logs)) {}

  bool has_left(const std::string& job) {
    if (gone_.contains(job)) return true;
    if (!asked_.insert(job).second) return false;
    const JobState state = ask(job);
    if (!has_left_queue(state)) return false;
    gone_[job] = state;
    since_news_ = {};
    return true;
  }

  /// Call it only after has_left(job) has returned true.
  bool was_cancelled(const std::string& job) const { return gone_.at(job) == JobState::Cancelled; }

  /// Sleeps longer as time passes without news, to notice a short job's end soon but spare the server during a long
  /// job.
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
                  fmt::format("`{}` says why, and `{}` removes it", shell_line(command),
                              shell_line(scheduler_.cancel_command(job))));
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
  std::map<std::string, JobState> gone_;
  std::set<std::string> asked_;
  Stopwatch since_news_;
  Stopwatch since_answer_;
  bool has_warned_ = false;
};

struct FollowedChain {
  JobFolder folder;
  int64_t ended = 0;  ///< how many of the chain's jobs have left the queue

  bool goes_on(const Scheduler& scheduler, QueueWatch& queue, int max_jobs) {
    for (Words jobs = folder.ids_with_standby(); ended < std::ssize(jobs);) {
      const std::string job = jobs[ended];
      if (!queue.has_left(job)) return true;
      if (++ended == std::ssize(folder.ids_with_standby()) && !queue.was_cancelled(job)) step_in(scheduler, max_jobs);
      jobs = folder.ids_with_standby();
      if (ended < std::ssize(jobs)) note(fmt::format("waiting for job {}", without_cluster(jobs[ended])));
    }
    return false;
  }

  void step_in(const Scheduler& scheduler, int max_jobs) const {
    const std::optional<JobEvent> last = folder.last_event();
    if (!last || last->number != ended || ended >= max_jobs) return;
    // A job whose last record is its start was killed, script and all.
    if (!wants_successor(*last) && last->name != "started" && last->name != "preparing") return;
    note(fmt::format("job {} could not queue its successor, so that is done from here", last->job));
    extend_chain(scheduler, folder);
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
