#pragma once

#include "base/outcome.h"
#include "jobs/submit_options.h"

namespace convoy {

struct SubmitOutcome {
  Outcome results;
  int status = 0;  ///< of the jobs, if they were waited for
};

/// Queues a job that runs one of the tools in the folder `tools`. If that fails, nothing is left behind.
SubmitOutcome submit(const SubmitOptions& options, const Path& tools);

}  // namespace convoy
