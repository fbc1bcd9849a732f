#pragma once

#include <optional>
#include <string>
#include <vector>

#include "queues/job_script.h"
#include "queues/scheduler.h"
#include "queues/tool_call.h"

namespace convoy {

struct SubmitOptions {
  SchedulerKind scheduler = SchedulerKind::Auto;
  Resources resources;  ///< but for the three that follow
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

/// The options' resources with their ranks, which by default are one for each GPU, since a rank uses only one.
Resources resources_with_ranks(const SubmitOptions& options, const ToolCall& call);

/// Throws a usage Error if train's arguments cannot serve several jobs in turn.
void check_repeatable(const ToolCall& call);

/// Throws what a rehearsal has found, unless the options allow that inputs are missing for now.
void heed_rehearsal(const SubmitOptions& options, const Rehearsal& rehearsal);

/// Clears the variables that would override the options. Throws a usage Error if --pe does not suit the scheduler.
std::unique_ptr<Scheduler> scheduler_for(const SubmitOptions& options);

/// An array of `tasks` chains that each run `work` on `folder`, whose train has the arguments of `call`.
JobPlan plan_array(const SubmitOptions& options, const ToolCall& call, const Path& folder, int tasks);

/// Finds what it can of the mistakes that would otherwise show only when the job starts, and throws Error for the
/// first. `tools` is the folder of convoy's tools.
JobPlan plan_job(const SubmitOptions& options, const Path& tools);

}  // namespace convoy
