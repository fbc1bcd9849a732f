#pragma once

#include <bit>

#include "device/cpu/simd/loops.h"
#include "device/cpu/threads.h"
#include "device/kernel.h"

// What the kernels of weight gradients share to sum several leaves in one call; see KernelArgs::leaves.

namespace convoy::cpu {

/// The most leaves of `leaf_size` that fit in `room`: a power of two, and at least 1.
inline int64_t leaves_within(int64_t room, int64_t leaf_size) {
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::max<int64_t>(1, room / leaf_size))));
}

/// The rows of stack that sum_pairwise() needs.
constexpr int64_t stack_rows(int64_t terms) {
  return static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(terms)));
}

/// Sums a power of two of arrays of `count` values into `stack[0]`, in the order of a SumTree. `write(term, array)`
/// makes each.
template <typename Write>
void sum_pairwise(int64_t terms, StridedRows<float> stack, int64_t count, const Write& write) {
  for (int64_t term = 0, top = 0; term < terms; ++term, ++top) {
    write(term, stack[top]);
    for (int64_t rest = term; rest % 2 == 1; rest /= 2, --top) {
      float* sum = stack[top - 1];
      parallel_for({0, count}, 1, [&](Range part) {
        combine(false, sum + part.begin, 1, sum + stack.stride + part.begin, 1, sum + part.begin, part.size());
      });
    }
  }
}

/// Writes the tile's part of Role::BiasGradient, or adds to it once. A sample's output has `pixels` rows of `channels`.
inline void sum_bias_gradient(const KernelArgs& args, int64_t pixels, int64_t channels) {
  constexpr int64_t kColumns = 256;
  std::array<float, stack_rows(kMaxElements) * kColumns> stack;
  const Range tile = args.tile(channels);
  for (int64_t column = tile.begin; column < tile.end; column += kColumns) {
    const int64_t width = std::min(kColumns, tile.end - column);
    sum_pairwise(args.leaf_count(), {stack.data(), kColumns}, width, [&](int64_t leaf, float* sums) {
      const Range samples = args.samples_of({leaf, leaf + 1});
      sum_rows(operand(args, Role::OutputGradient) + (samples.begin * pixels * channels + column), channels,
               samples.size() * pixels, width, false, sums);
    });
    sum_rows(stack.data(), 1, width, args.accumulate, args[Role::BiasGradient] + column - tile.begin);
  }
}

}  // namespace convoy::cpu
