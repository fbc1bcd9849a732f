#pragma once

#include <functional>

#include "queues/submit.h"
#include "queues/task_runner.h"

// What `sweep` and `submit --parts` share: a campaign is worked on here, or queued as a job array.

namespace convoy {

/// Its status is 75 if the shift ended early.
SubmitOutcome work_here(TaskQueue& tasks, const WorkerOptions& worker);

struct WorkLaunch {
  Path folder;
  int64_t most_at_once = 1;     ///< tasks; 0 if all are done
  int64_t usual_at_once = 1;    ///< the most without --parallel
  int64_t most_usual_jobs = 1;  ///< the same on a scheduler
  int cores = 1;                ///< to share out here
  std::optional<double> time_limit;
  Rehearsal largest;  ///< of a task

  // The first two are called under one claim of the folder.
  std::function<void()> check_folder;
  std::function<void()> write_plan;
  std::function<std::unique_ptr<TaskQueue>()> open;
};

/// With --print, or if the scheduler refuses the jobs, the folder stays as it was.
SubmitOutcome launch_work(const SubmitOptions& options, const ToolCall& call, const WorkLaunch& launch);

}  // namespace convoy
