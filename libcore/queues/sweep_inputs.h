#pragma once

#include <vector>

#include "workdir/sweep_files.h"

// The files that a sweep's trials read. Trials can be ranked together only while those files stay the same.

namespace convoy {

/// The paths that any trial gives train as --data, --val, --model, --init or --config.
std::vector<Path> input_paths(const SweepPlan& plan);

/// Of the inputs as they are now. An input that cannot be read has none, since train says better what is wrong.
Fingerprints fingerprint_inputs(const SweepPlan& plan);

/// read_sweep_plan(), with fingerprints always. Where none are stored, they come from the trials' checkpoints and
/// models.
SweepPlan read_fingerprinted_plan(const Path& sweep);

/// Throws a usage Error if an input is no longer as the plan of `sweep` records it.
void require_same_inputs(const Path& sweep, const SweepPlan& plan);

}  // namespace convoy
