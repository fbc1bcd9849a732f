#pragma once

#include "base/parallel/thread_pool.h"

namespace convoy::cpu {

/// Measures the peak FLOP/s, with a loop of fused multiply-adds in registers. All members of `thread_pool` run the loop
/// at once, each on `threads` threads. Takes about a tenth of a second.
double measure_peak_flops(ThreadPool& thread_pool, int threads);

}  // namespace convoy::cpu
