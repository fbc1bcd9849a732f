#pragma once

#include "base/parallel/team.h"

namespace convoy::cpu {

/// The float operations a second of a loop of fused multiply-adds in registers, when each member of `team` runs it on
/// `threads` threads, all at once. It takes about a tenth of a second.
double measure_peak_flops(Team& team, int threads);

}  // namespace convoy::cpu
