#pragma once

namespace convoy::cpu {

/// Sets allowed_cpus() to the union of OpenMP's places. For programs that embed convoy, whose main thread OpenMP may
/// have bound to a single place. Moves no thread. Call it once, before any worker starts.
void allow_all_openmp_places();

}  // namespace convoy::cpu
