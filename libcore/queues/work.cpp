#include "queues/work.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/duration.h"
#include "base/os/machine.h"
#include "queues/launch.h"
#include "workdir/run_files.h"
#include "workdir/sweep_files.h"

namespace convoy {

SubmitOutcome work_on(const WorkOptions& options, const Path& tools) {
  const int cores = options.threads.value_or(usable_cores());
  WorkerOptions worker{tools, options.parallel, std::max(1, cores / options.parallel), {}, options.launcher, {}, false};
  if (options.time_limit) worker.time_limit = parse_duration(*options.time_limit, "--time-limit");
  if (options.checkpoint_every) {
    parse_duration(*options.checkpoint_every, "--checkpoint-every");
    worker.extra = {"--checkpoint-every", *options.checkpoint_every};
  }
  const Path& folder = options.folder;
  refresh_nfs_cache(folder);
  // The command that has queued this job may still be writing the plan.
  if (std::filesystem::exists(folder / kClaimFile)) TaskLock::wait_for(folder);
  try {
    if (is_sweep_folder(folder)) return work_here(*open_sweep(folder), worker);
    if (std::filesystem::exists(folder / kRoundsFile)) return work_here(*open_rounds(folder, tools, cores), worker);
  } catch (const RanksLost& error) {
    return {{.failure = static_cast<const Error&>(error)}, RanksLost::kStatus};
  }
  throw Error(fmt::format("{} holds neither a sweep nor a run in parts", folder.string()),
              "name the -o of `convoy sweep` or `convoy submit --parts`");
}

}  // namespace convoy
