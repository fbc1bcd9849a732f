#pragma once

#include <optional>
#include <string>
#include <vector>

#include "queues/job_folder.h"
#include "queues/schedulers/scheduler.h"

namespace convoy {

/// The environment variable that tells a job its place in its chain. It is not set for the first job.
constexpr const char* kJobNumberVariable = "CONVOY_JOB";

/// The environment variable that tells a job which task of an array began its chain. The first job of a chain learns
/// its task from the scheduler.
constexpr const char* kTaskVariable = "CONVOY_TASK";

/// The settings of a chain of jobs that trains a run to its end, or works on a sweep or a run in parts.
struct RunChain {
  Path run;
  int max_jobs = 1;
  int retries = 0;
  bool is_queued_ahead = false;
  std::optional<double> time_limit;  ///< the user's --time-limit, in seconds
};

/// Everything that goes into a job script. Paths are absolute.
struct JobPlan {
  Resources resources;
  Path work_folder;
  Path tools;
  std::string tool;
  Words arguments;
  std::vector<std::pair<std::string, std::string>> search_paths;  ///< the submitter's PATH and the like
  std::vector<std::string> setup;                                 ///< shell commands
  std::optional<RunChain> chain;
  int tasks = 0;  ///< if above 0, the tool is `work`, and the job is an array of this many chains
};

/// The seconds at the end of a walltime that are kept for queueing a successor, and for the scheduler's prologue.
int64_t handover_seconds(int64_t walltime);

/// A bash script that needs nothing but convoy's tools, so that it can also be edited and submitted by hand.
std::string job_script(const JobPlan& plan, const Scheduler& scheduler, const JobFolder& folder);

}  // namespace convoy
