#pragma once

#include "base/outcome.h"
#include "plan/program.h"
#include "runtime/step_clock.h"

namespace convoy {

/// What --profile measures on one rank.
struct Profile {
  StepTimes times;
  double peak_flops = 0;  ///< a second, on all its workers' threads
};

/// Adds a table to the text of `results`, and the key `profile` to its JSON object. `calls` are those that were timed.
/// Without a timed step it warns, there is no table, and the key is null.
Outcome with_profile(Outcome results, const Profile& profile, std::span<const Call> calls);

}  // namespace convoy
