#pragma once

#include "workdir/rounds_files.h"

namespace convoy {

/// Averages the parts of a round, which must all be done, and validates the result. Writing the round's line in the
/// run's metrics commits the round, and the parts' weights are then deleted. `tools` is the folder of convoy's tools.
void merge_round(const Path& run, const RoundsPlan& plan, int64_t round, const Path& tools, int threads);

}  // namespace convoy
