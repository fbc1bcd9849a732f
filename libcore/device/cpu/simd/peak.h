#pragma once

#include "base/parallel/thread_pool.h"

namespace convoy::cpu {

/// The float operations a second of a loop of fused multiply-adds in registers, when each member of `thread_pool` runs
/// it on `threads` threads, all at once. It takes about a tenth of a second.
double measure_peak_flops(ThreadPool& thread_pool, int threads);

}  // namespace convoy::cpu
