#pragma once

#include "base/outcome.h"
#include "ingest/shard_options.h"

namespace convoy {

/// The work of `shard`: reads all the inputs, and only then writes the data set, so bad input leaves no output.
Outcome shard_files(ShardOptions options);

}  // namespace convoy
