#pragma once

namespace convoy::cpu {

/// For a program that is not ours, whose main thread OpenMP may have bound to one place: makes all of OpenMP's places
/// the allowed_cpus(). It moves no thread. Call it once, before any worker starts.
void allow_all_openmp_places();

}  // namespace convoy::cpu
