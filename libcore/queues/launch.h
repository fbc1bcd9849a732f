#pragma once

#include <functional>
#include <optional>
#include <string>

#include "queues/submit.h"
#include "queues/task_runner.h"

// The start that `sweep` and `submit --parts` share: run a TaskQueue on this host, or queue it as a job array.

namespace convoy {

/// Runs the tasks on this host. The status is 75 if a signal or the time limit stopped the work early.
SubmitOutcome work_here(TaskQueue& tasks, const WorkerOptions& worker);

struct WorkLaunch {
  Path folder;
  int64_t most_at_once = 1;     ///< the most tasks that can run at once; 0 if all are done
  int64_t usual_at_once = 1;    ///< the limit on tasks at once, without --parallel
  int64_t most_usual_jobs = 1;  ///< a further limit on a scheduler, without --parallel
  int cores = 1;                ///< cores to share among the tasks on this host
  std::optional<double> time_limit;
  Rehearsal largest;  ///< the needs of the largest task

  // check_folder and write_plan are called under one hold of the folder's TaskLock.
  std::function<void()> check_folder;
  std::function<void()> write_plan;
  std::function<std::unique_ptr<TaskQueue>()> open;
};

/// With --print, or if the scheduler refuses the jobs, the folder stays as it was.
SubmitOutcome launch_work(const SubmitOptions& options, const ToolCall& call, const WorkLaunch& launch);

struct WorkOptions {
  Path folder;
  int parallel = 1;
  std::optional<int> threads;
  std::optional<std::string> time_limit;
  std::optional<std::string> checkpoint_every;
  Words launcher;
};

/// Runs the tool `work`, which joins in a sweep or a run in parts. `tools` is the folder of convoy's tools.
SubmitOutcome work_on(const WorkOptions& options, const Path& tools);

}  // namespace convoy
