#include "device/cpu/threads.h"

#include <omp.h>

#if defined(__SSE__)
#include <xmmintrin.h>
#endif

namespace convoy::cpu {
namespace {

constexpr int64_t kLeastSharedValues = int64_t{1} << 14;

/// Adam's averages decay into denormals, which cost a hundred cycles each on many processors.
void flush_denormals() {
#if defined(__SSE__)
  constexpr unsigned kFlushResultsAndInputs = 0x8040;
  _mm_setcsr(_mm_getcsr() | kFlushResultsAndInputs);
#endif
}

}  // namespace

void prepare_threads(int threads) {
  omp_set_dynamic(0);
  omp_set_num_threads(threads);
#pragma omp parallel default(none)
  flush_denormals();
}

int64_t thread_count() { return omp_get_max_threads(); }

int64_t thread_index() { return omp_get_thread_num(); }

void share_out(Range items, int64_t cost, FunctionRef<void(Range)> work) {
  if (omp_get_max_threads() == 1 || items.size() * cost < kLeastSharedValues) return work(items);
#pragma omp parallel default(none) shared(items, work)
  work(items.part(omp_get_thread_num(), omp_get_num_threads()));
}

}  // namespace convoy::cpu
