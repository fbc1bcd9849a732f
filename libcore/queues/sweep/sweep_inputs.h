#pragma once

#include <vector>

#include "workdir/sweep_files.h"

// The files that a sweep's trials read. Trials can be ranked together only while those files stay the same.

namespace convoy {

/// The paths that any trial gives train as --data, --val, --model, --init or --config.
std::vector<Path> input_paths(const SweepPlan& plan);

/// Fingerprints the inputs as they are now. An unreadable input is left out, since train reports that error better.
Fingerprints fingerprint_inputs(const SweepPlan& plan);

/// As read_sweep_plan(), but the plan always has fingerprints. If none are stored, they come from the trials'
/// checkpoints and models, or else from the inputs.
SweepPlan read_fingerprinted_plan(const Path& sweep);

/// Throws a usage Error if an input's fingerprint differs from the one in `plan`, the plan of `sweep`.
void require_same_inputs(const Path& sweep, const SweepPlan& plan);

}  // namespace convoy
