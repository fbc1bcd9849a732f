#pragma once

#include <optional>
#include <string>

#include "base/error.h"
#include "jobs/job_folder.h"
#include "jobs/scheduler.h"

namespace convoy {

struct ChainEnd {
  int status = 0;  ///< as a tool's exit status
  std::optional<Error> failure;
};

/// The jobs of one submission, which run one after another, as the login node sees them. A lone job is a chain of one.
class Chain {
 public:
  Chain(const Scheduler& scheduler, JobFolder folder, int max_jobs)
      : scheduler_(scheduler), folder_(std::move(folder)), max_jobs_(max_jobs) {}

  /// Queues the folder's script, behind the last job if there is one, and returns its id.
  std::string extend() const;

  /// Of the last job that was queued.
  JobState state() const;

  /// Returns when the scheduler has none of the jobs left. Queues each successor that a job could not.
  ChainEnd wait() const;

 private:
  void wait_for(const std::string& job) const;

  const Scheduler& scheduler_;
  JobFolder folder_;
  int max_jobs_;
};

/// The id in what qsub or sbatch printed, among any notices of the site's.
std::optional<std::string> find_job_id(const std::string& output);

/// How a chain has ended, now that its jobs have left the queue.
ChainEnd judge_chain(const JobFolder& folder, int max_jobs);

}  // namespace convoy
