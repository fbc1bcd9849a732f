#pragma once

#include "base/outcome.h"
#include "plan/program.h"
#include "runtime/step_clock.h"

namespace convoy {

/// What --profile measures on one rank.
struct Profile {
  StepTimes times;
  double peak_flops = 0;  ///< FLOP/s of all the rank's threads together
};

/// Adds a table to the text of `results`, and the key `profile` to its JSON. `calls` are the program's calls. If no
/// step was timed, it warns, adds no table, and sets the key to null.
Outcome with_profile(Outcome results, const Profile& profile, std::span<const Call> calls);

}  // namespace convoy
