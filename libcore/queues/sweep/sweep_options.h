#pragma once

#include <optional>
#include <string>
#include <vector>

#include "queues/submit_options.h"
#include "workdir/sweep_files.h"

namespace convoy {

struct SweepOptions {
  Path output;
  std::vector<std::string> params;
  std::optional<SearchKind> search;
  std::optional<int64_t> trials;
  std::optional<uint64_t> seed;
  std::optional<int64_t> halving;
  std::optional<int64_t> halving_start;
  bool resume = false;
  bool retry_failed = false;
  bool force = false;
  std::optional<int> threads;  ///< cores to share among the trials on this host
  std::optional<std::string> time_limit;
  SubmitOptions jobs{.scheduler = SchedulerKind::Local};
};

struct CheckedSweep {
  SweepPlan plan;
  ToolCall call;  ///< with the plan's arguments
  Rehearsal largest;
};

/// Plans a sweep, and checks with `train --dry-run` every value of a list and both ends of a range. `earlier` is the
/// sweep being resumed, which supplies what the options leave out. Throws Error for the first mistake.
CheckedSweep plan_sweep(const SweepOptions& options, const std::optional<SweepPlan>& earlier, const Path& tools);

}  // namespace convoy
