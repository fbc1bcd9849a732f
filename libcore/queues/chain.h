#pragma once

#include <optional>
#include <string>

#include "base/error.h"
#include "queues/job_folder.h"
#include "queues/schedulers/scheduler.h"

// A chain is jobs that run one after another, as the login node sees them. A lone job is a chain of one.

namespace convoy {

struct ChainEnd {
  int status = 0;  ///< as a tool's exit status
  std::optional<Error> failure;
};

/// Queues the script of `folder`, behind its chain's last job if there is one, and returns the new job's id.
std::string extend_chain(const Scheduler& scheduler, const JobFolder& folder);

/// Makes a submission's folder, queues its script, and returns the id. With `tasks` above 0, it queues an array of that
/// many chains. If the scheduler refuses, nothing is left behind.
std::string queue_submission(const Scheduler& scheduler, const JobFolder& folder, const std::string& script, int tasks);

/// Throws Error if the latest submission for `work`, a run or a sweep, still has a job in the queue.
void refuse_second_submission(const Scheduler& scheduler, const Path& work);

/// Whether the event leaves work for the next job of the chain.
bool wants_successor(const JobEvent& event);

/// Finds the job id in the output of qsub or sbatch, skipping any notices that the site adds.
std::optional<std::string> find_job_id(const std::string& output);

/// Works out from its history how a chain ended. Call it once the chain's jobs have left the queue.
ChainEnd chain_outcome(const JobFolder& folder, int max_jobs);

}  // namespace convoy
