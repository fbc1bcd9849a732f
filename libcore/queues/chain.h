#pragma once

#include <optional>
#include <string>

#include "base/error.h"
#include "queues/job_folder.h"
#include "queues/scheduler.h"

namespace convoy {

struct ChainEnd {
  int status = 0;  ///< as a tool's exit status
  std::optional<Error> failure;
};

/// Jobs that run one after another, as the login node sees them. A lone job is a chain of one.
class Chain {
 public:
  Chain(const Scheduler& scheduler, JobFolder folder) : scheduler_(scheduler), folder_(std::move(folder)) {}

  /// Queues the folder's script, behind the last job if there is one, and returns its id.
  std::string extend() const;

 private:
  const Scheduler& scheduler_;
  JobFolder folder_;
};

/// Makes a submission's folder, queues its script, and returns the id. With `tasks` above 0, that is an array of so
/// many chains. If the scheduler refuses, nothing is left behind.
std::string queue_submission(const Scheduler& scheduler, const JobFolder& folder, const std::string& script, int tasks);

/// Throws Error if the latest submission for `work`, a run or a sweep, still has a job in the queue.
void refuse_second_submission(const Scheduler& scheduler, const Path& work);

/// Whether the job has left its chain's work to another.
bool wants_successor(const JobEvent& event);

/// The id in what qsub or sbatch printed, among any notices of the site's.
std::optional<std::string> find_job_id(const std::string& output);

/// How a chain has ended, now that its jobs have left the queue.
ChainEnd judge_chain(const JobFolder& folder, int max_jobs);

}  // namespace convoy
