#pragma once

#include "queues/submit_options.h"

namespace convoy {

/// Runs `train --dry-run` with `more` arguments, and judges the result for the machines that will train: this host, or
/// the nodes of a queue, whose GPUs, processors and memory differ from the login node's.
Rehearsal rehearse_for(const SubmitOptions& options, const ToolCall& call, const Words& more = {});

}  // namespace convoy
