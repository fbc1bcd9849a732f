#pragma once

#include "queues/submit_options.h"

namespace convoy {

/// train's --dry-run with `more` arguments, judged for where the options will run it: on this host, or on the nodes of
/// a queue, whose GPUs, processors and memory are not the login node's.
Rehearsal rehearse_for(const SubmitOptions& options, const ToolCall& call, const Words& more = {});

}  // namespace convoy
