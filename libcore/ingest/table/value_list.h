#pragma once

#include "ingest/io/inputs.h"

namespace convoy {

/// Makes `options` read each line as one value, if that is what the lines hold. A list of values has no quotes around
/// those with a separator in them, as a table would. Throws Error for lines such as 1,5, which could be either.
void keep_lines_whole(Inputs& file, TargetKind kind, ShardOptions& options);

}  // namespace convoy
