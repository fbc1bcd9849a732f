#pragma once

#include "base/outcome.h"
#include "ingest/shard_options.h"

namespace convoy {

/// Runs `shard`. It reads all the inputs before it writes the data set, so bad input leaves no output.
Outcome shard_files(ShardOptions options);

}  // namespace convoy
