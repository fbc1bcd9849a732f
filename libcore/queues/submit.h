#pragma once

#include "base/io/json.h"
#include "base/outcome.h"
#include "queues/submit_options.h"

namespace convoy {

struct SubmitOutcome {
  Outcome results;
  int status = 0;  ///< the jobs' exit status, if they were waited for
};

/// Queues a job that runs one of the tools in the folder `tools`. If that fails, nothing is left behind.
SubmitOutcome submit(const SubmitOptions& options, const Path& tools);

/// As submit(), for options in which `parts` is set.
SubmitOutcome submit_parts(const SubmitOptions& options, const Path& tools);

/// Adds a queued submission's keys to the JSON results. `status` is the jobs' exit status, if they were waited for.
void add_submission(Json& results, const JobFolder& folder, std::optional<int> status);

}  // namespace convoy
