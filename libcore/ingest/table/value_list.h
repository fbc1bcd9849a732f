#pragma once

#include "ingest/io/inputs.h"

namespace convoy {

/// If the file has one value on each line, sets `options` to read each line whole. Unlike a table, such a list does not
/// quote values that hold a separator. Throws Error for lines such as 1,5, which could be one value or two.
void keep_lines_whole(Inputs& file, TargetKind kind, ShardOptions& options);

}  // namespace convoy
