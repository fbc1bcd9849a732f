

#include <algorithm>
#include <array>
#include <atomic>

#include "base/parallel/thread_pool.h"
#include "base/stopwatch.h"
#include "device/host_device.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/peak.cpp"
#include <hwy/foreach_target.h>  // must come before the other Highway headers

#include "device/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::HWY_NAMESPACE {

/// Returns the number of FLOPs done.
int64_t multiply_and_add(int64_t turns, bool is_bf16) {
  // Enough independent sums to hide the latency of two units, and few enough for the registers.
  constexpr int kSums = kLanes == 16 ? 24 : 12;
  volatile float opaque = 0.5F;  // so that the compiler can neither foresee the result nor drop it
  const Vector half = splat(opaque);
  with_type({nullptr, is_bf16}, [&]<typename Factor>(Factor) HWY_ATTR {
    std::array<Vector, kSums> sums;
    for (Vector& sum : sums) sum = splat(opaque);
    for (int64_t turn = 0; turn < turns; ++turn) {
#pragma GCC unroll 24
      for (Vector& sum : sums) sum = multiply_words<Factor>(half, half, sum);
    }
#pragma GCC unroll 24
    for (const Vector& sum : sums) opaque = hn::GetLane(hn::SumOfLanes(Tag(), sum));
  });
  return (is_bf16 ? 4 : 2) * turns * kSums * kLanes;
}

}  // namespace convoy::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::cpu {

HWY_EXPORT(multiply_and_add);

namespace {

int64_t run_trial(bool is_bf16) {
  constexpr int64_t kTurns = int64_t{1} << 20;  // some milliseconds, against which waking the threads does not count
  return HWY_DYNAMIC_DISPATCH(multiply_and_add)(kTurns, is_bf16);
}

}  // namespace

}  // namespace convoy::cpu

/// Times a loop of fused multiply-adds in registers, on all threads at once, for about a tenth of a second.
double convoy::HostDevice::measure_peak_flops(ThreadPool& workers, int threads) const {
  constexpr double kSeconds = 0.1;
  double best = 0;
  // Whatever else the machine does can only slow a trial down.
  for (const Stopwatch all_trials; best == 0 || all_trials.seconds() < kSeconds;) {
    std::atomic<int64_t> flops = 0;
    const Stopwatch trial;
    workers.run([&](int) {
#pragma omp parallel num_threads(threads)
      flops += cpu::run_trial(has_narrow_activations());
    });
    best = std::max(best, static_cast<double>(flops) / trial.seconds());
  }
  return best;
}
#endif
