#include "device/cpu/threads.h"

#include <omp.h>

#include <set>

#include "base/os/affinity.h"
#include "device/cpu/openmp_places.h"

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
  // Under OMP_PROC_BIND, a thread's first parallel region moves it to OpenMP's first place, whatever is there already.
  const CpuSet cpus = omp_get_proc_bind() == omp_proc_bind_false ? CpuSet() : cpus_of_task(0);
#pragma omp parallel default(none) shared(cpus)
  {
    flush_denormals();
    if (!cpus.empty()) pin_thread(cpus);
  }
}

void allow_all_openmp_places() {
  if (omp_get_proc_bind() == omp_proc_bind_false) return;
  std::set<int> cpus;
  for (int place = 0; place < omp_get_num_places(); ++place) {
    CpuSet of_place(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, of_place.data());
    cpus.insert(of_place.begin(), of_place.end());
  }
  set_allowed_cpus({cpus.begin(), cpus.end()});
}

OneThread::OneThread() : threads_(omp_get_max_threads()) {
  if (threads_ > 1) omp_set_num_threads(1);
}

OneThread::~OneThread() {
  if (threads_ > 1) omp_set_num_threads(threads_);
}

int64_t thread_count() { return omp_get_max_threads(); }

int64_t thread_index() { return omp_get_thread_num(); }

void parallel_for(Range items, int64_t cost, FunctionRef<void(Range)> work) {
  if (omp_get_max_threads() == 1 || items.size() * cost < kLeastSharedValues) return work(items);
#pragma omp parallel default(none) shared(items, work)
  work(items.part(omp_get_thread_num(), omp_get_num_threads()));
}

}  // namespace convoy::cpu
