#pragma once

#include <functional>

#include "jobs/shift.h"
#include "jobs/submit.h"

// What `sweep` and `submit --parts` share: a campaign is checked, and then worked on here or queued as a job array.

namespace convoy {

/// train's call for the tasks of a campaign, without -o and --resume. `owner` names what sets up the campaign, in
/// messages. Throws a usage Error for an option that the tasks cannot have.
ToolCall call_for_tasks(const Path& tools, const Words& command, const std::string& owner, const Path& folder = {});

/// Where the tasks' relative paths start: where they did before, unless that folder is gone.
Path folder_for_tasks(const std::optional<Path>& earlier);

/// Throws a usage Error for a text that a plan's JSON cannot hold.
void require_utf8(const Words& texts);

/// Whether two lists of train's arguments ask for the same training, if perhaps with other threads or times.
bool is_same_training(const Path& tools, const Words& one, const Words& other);

/// Its status is 75 if the shift ended early.
SubmitOutcome work_here(Campaign& campaign, const Shift& shift);

struct Launch {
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
  std::function<std::unique_ptr<Campaign>()> open;
};

/// With --print, or if the scheduler refuses the jobs, the folder stays as it was.
SubmitOutcome launch_campaign(const SubmitOptions& options, const ToolCall& call, const Launch& launch);

}  // namespace convoy
