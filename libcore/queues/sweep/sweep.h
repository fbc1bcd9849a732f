#pragma once

#include "queues/submit.h"
#include "queues/sweep/sweep_options.h"

namespace convoy {

/// Runs the tool `sweep`. `tools` is the folder of convoy's tools.
SubmitOutcome sweep(const SweepOptions& options, const Path& tools);

}  // namespace convoy
