#pragma once

#include <cuda_runtime.h>

#include "base/anywhere.h"
#include "device/cuda/check.h"
#include "device/cuda/extent.h"

// launch_each() and launch_rows() are the only ways in which convoy's kernels start. A kernel is a lambda that captures
// by value, and uses no blocks, shared memory or atomics. So its sums have a fixed order, and the tests can run it on
// the host, through their own version of this file.

#define CONVOY_KERNEL __device__

/// Put this before a loop of few iterations, which nvcc would otherwise unroll at a cost in registers.
#define CONVOY_SHORT_LOOP _Pragma("unroll 1")

namespace convoy::cuda {

/// The 32 lanes that share a row in launch_rows(). All lanes run the row's body, and diverge only inside Warp's
/// functions, which every lane must call. So the body may write only within each() or once(), and no lane may read what
/// another lane writes.
class Warp {
 public:
  /// The sum of `term(i)`, a float or a double, over [0, count).
  template <typename Term>
  __device__ auto sum(Index count, Term term) const {
    decltype(term(0)) total = 0;
    for (Index i = lane(); i < count; i += kWarpLanes) total += term(i);
    for (Index distance = kWarpLanes / 2; distance > 0; distance /= 2) total += __shfl_xor_sync(~0U, total, distance);
    return total;
  }

  /// The largest `term(i)` that is not NaN, or minus infinity.
  template <typename Term>
  __device__ float max(Index count, Term term) const {
    float largest = -INFINITY;
    for (Index i = lane(); i < count; i += kWarpLanes) largest = fmaxf(largest, term(i));
    for (Index distance = kWarpLanes / 2; distance > 0; distance /= 2)
      largest = fmaxf(largest, __shfl_xor_sync(~0U, largest, distance));
    return largest;
  }

  /// Calls `work(i)` for each i in [0, count), spread over the lanes. All lanes finish their earlier reads first.
  template <typename Work>
  __device__ void each(Index count, Work work) const {
    __syncwarp();
    for (Index i = lane(); i < count; i += kWarpLanes) work(i);
  }

  template <typename Work>
  __device__ void once(Work work) const {
    __syncwarp();
    if (lane() == 0) work();
  }

 private:
  __device__ static Index lane() { return threadIdx.x % kWarpLanes; }
};

constexpr Index kBlockThreads = 256;
constexpr Index kBlockRows = 4;

template <typename Body>
__global__ void __launch_bounds__(kBlockThreads) each_kernel(Index count, Body body) {
  const Index i = blockIdx.x * kBlockThreads + threadIdx.x;
  if (i < count) body(i);
}

template <typename Body>
__global__ void __launch_bounds__(kBlockRows* kWarpLanes) rows_kernel(Index rows, Body body) {
  const Index row = blockIdx.x * kBlockRows + threadIdx.x / kWarpLanes;
  if (row < rows) body(row, Warp());
}

/// Queues `body(i)` for each i in [0, count), a thread each, in any order.
template <typename Body>
void launch_each(cudaStream_t stream, int64_t count, const Body& body) {
  if (count == 0) return;
  const Index threads = narrow_count(count);
  each_kernel<<<(threads + kBlockThreads - 1) / kBlockThreads, kBlockThreads, 0, stream>>>(threads, body);
  check(cudaGetLastError(), "start a kernel");
}

/// Queues `body(row, warp)` for each row in [0, count), in any order.
template <typename Body>
void launch_rows(cudaStream_t stream, int64_t count, const Body& body) {
  if (count == 0) return;
  const Index rows = narrow_count(count);
  rows_kernel<<<(rows + kBlockRows - 1) / kBlockRows, kBlockRows * kWarpLanes, 0, stream>>>(rows, body);
  check(cudaGetLastError(), "start a kernel");
}

}  // namespace convoy::cuda
