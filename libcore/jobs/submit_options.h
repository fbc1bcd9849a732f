#pragma once

#include <optional>
#include <string>
#include <vector>

#include "jobs/job_script.h"
#include "jobs/scheduler.h"

namespace convoy {

struct SubmitOptions {
  SchedulerKind scheduler = SchedulerKind::Auto;
  Resources resources;  ///< but for the two that follow
  std::optional<int> cpus;
  std::string walltime = "1h";
  std::vector<std::string> setup;
  std::optional<int> max_jobs;
  bool queue_ahead = false;
  bool inputs_later = false;
  bool print = false;
  bool wait = false;
  Words command;  ///< a tool and its arguments
};

/// Finds what it can of the mistakes that would otherwise show only when the job starts, and throws Error for the
/// first. `tools` is the folder of convoy's tools.
JobPlan plan_job(const SubmitOptions& options, const Path& tools);

}  // namespace convoy
