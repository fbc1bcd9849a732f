#pragma once

// Takes the place of the back end's own file of this name, and runs the same kernel bodies on the host.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <type_traits>

#include "base/anywhere.h"
#include "device/cuda/check.h"
#include "device/cuda/extent.h"
#include "stand_in/launch_hook.h"

#define CONVOY_KERNEL
#define CONVOY_SHORT_LOOP

namespace convoy::cuda {

/// Sums in the order of a real warp.
class Warp {
 public:
  template <typename Term>
  auto sum(Index count, Term term) const {
    std::array<decltype(term(0)), kWarpLanes> lanes{};
    for (Index i = 0; i < count; ++i) lanes[i % kWarpLanes] += term(i);
    for (Index distance = kWarpLanes / 2; distance > 0; distance /= 2) {
      for (Index lane = 0; lane < distance; ++lane) lanes[lane] += lanes[lane + distance];
    }
    return lanes[0];
  }

  template <typename Term>
  float max(Index count, Term term) const {
    float largest = -INFINITY;
    for (Index i = 0; i < count; ++i) largest = std::fmax(largest, term(i));
    return largest;
  }

  template <typename Work>
  void each(Index count, Work work) const {
    for (Index i = count; i-- > 0;) work(i);
  }

  template <typename Work>
  void once(Work work) const {
    work();
  }
};

/// The odd threads run from the last down, and then the even ones up, so that a body that counts on an order fails.
template <typename Body, typename Call>
void launch_scrambled(cudaStream_t stream, int64_t count, const Body& body, Call call) {
  static_assert(std::is_trivially_copyable_v<Body> && sizeof(Body) < 4096, "a kernel's arguments are copied as bytes");
  if (count == 0) return;
  Body arguments = body;
#if __has_builtin(__builtin_clear_padding)
  __builtin_clear_padding(&arguments);
#endif
  const auto kernel = [body, call, threads = narrow_count(count)] {
    for (Index i = threads / 2; i-- > 0;) call(body, 2 * i + 1);
    for (Index i = 0; i < threads; i += 2) call(body, i);
  };
  check(stand_in::launch(stream, kernel, std::as_bytes(std::span(&arguments, 1))), "start a kernel");
}

template <typename Body>
void launch_each(cudaStream_t stream, int64_t count, const Body& body) {
  launch_scrambled(stream, count, body, [](const Body& own, Index i) { own(i); });
}

template <typename Body>
void launch_rows(cudaStream_t stream, int64_t count, const Body& body) {
  launch_scrambled(stream, count, body, [](const Body& own, Index row) { own(row, Warp()); });
}

}  // namespace convoy::cuda
