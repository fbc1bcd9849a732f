#pragma once

#include <optional>
#include <string>

#include "queues/submit.h"

namespace convoy {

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
