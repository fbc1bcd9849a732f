#pragma once

#include <optional>
#include <string>
#include <vector>

#include "queues/job_script.h"
#include "queues/schedulers/scheduler.h"
#include "queues/tool_call.h"

namespace convoy {

struct SubmitOptions {
  SchedulerKind scheduler = SchedulerKind::Auto;
  Resources resources;  ///< except for `ranks_per_node`, `cpus` and `walltime`, which follow
  std::optional<int> ranks_per_node;
  std::optional<int> cpus;
  std::string walltime = "1h";
  std::vector<std::string> setup;
  std::optional<int> max_jobs;
  std::optional<int> retries;
  bool queue_ahead = false;
  bool inputs_later = false;
  bool print = false;
  bool wait = false;
  std::optional<int> parallel;  ///< trials or parts at once
  std::optional<int> parts;
  std::optional<int> rounds;
  Words command;  ///< a tool and its arguments
};

/// The options' resources with `ranks_per_node` filled in. The default is one rank for each GPU, since a rank uses one.
Resources resources_with_ranks(const SubmitOptions& options, const ToolCall& call);

/// Throws a usage Error if train's arguments cannot serve several jobs in turn.
void check_repeatable(const ToolCall& call);

/// Throws the error that the dry run found. With --inputs-later or --print, a queued job's error is only noted, unless
/// it is a usage error.
void heed_rehearsal(const SubmitOptions& options, const Rehearsal& rehearsal);

/// Makes the scheduler, and unsets the environment variables that would override the options. Throws a usage Error if
/// --pe does not suit the scheduler.
std::unique_ptr<Scheduler> scheduler_for(const SubmitOptions& options);

/// Plans an array of `tasks` chains that each run `work` on `folder`. `call` has the arguments for train.
JobPlan plan_array(const SubmitOptions& options, const ToolCall& call, const Path& folder, int tasks);

/// Plans a job, and checks for mistakes that would otherwise show only when the job starts. Throws Error for the first
/// mistake. `tools` is the folder of convoy's tools.
JobPlan plan_job(const SubmitOptions& options, const Path& tools);

}  // namespace convoy
