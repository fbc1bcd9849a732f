#pragma once

#include "cli/command.h"
#include "queues/submit_options.h"

namespace convoy::cli {

/// The options that `submit` and `sweep` share: where jobs go, and what each asks for.
void add_queue_options(Command& command, SubmitOptions& options);

}  // namespace convoy::cli
