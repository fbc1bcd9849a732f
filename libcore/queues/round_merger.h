#pragma once

#include "workdir/rounds_files.h"

namespace convoy {

/// Averages the parts of a round, all of which are done, and validates the result. The round's line in the run's
/// metrics is the commit, after which the parts' weights are deleted. `tools` is the folder of convoy's tools.
void merge_round(const Path& run, const RoundsPlan& plan, int64_t round, const Path& tools, int threads);

}  // namespace convoy
