// Highway includes this once for each instruction set, so it has a guard that toggles instead of #pragma once.
#if defined(CONVOY_DEVICE_CPU_DECAY_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CONVOY_DEVICE_CPU_DECAY_INL_H
#undef CONVOY_DEVICE_CPU_DECAY_INL_H
#else
#define CONVOY_DEVICE_CPU_DECAY_INL_H
#endif

#include <array>
#include <numbers>

#include "device/cpu/simd/lanes-inl.h"

// Highway's math header must come after highway.h.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::HWY_NAMESPACE {

/// Replaces each x <= 0 by exp(x), within 2e-7 of it, and by 0 below the smallest normal float. Highway's Exp covers
/// every float, and takes twice as long. The steps of several vectors alternate, since each must wait for the one
/// before.
template <size_t Count>
HWY_INLINE void decay(Vector (&values)[Count]) {
  const auto each = [](const auto& step) HWY_ATTR {
#pragma GCC unroll 4
    for (size_t i = 0; i < Count; ++i) step(i);
  };
  // Adding this rounds to an integer, and leaves the exponent field of 2 to that power in the low bits.
  const Vector shifter = splat(0x1.8p23F + 127);
  Vector shifted[Count];
  Vector rest[Count];
  each([&](size_t i) HWY_ATTR {
    rest[i] = hn::Max(values[i], splat(-88.0F));
    shifted[i] = hn::MulAdd(rest[i], splat(std::numbers::log2e_v<float>), shifter);
    values[i] = splat(0.00138145598F);
  });
  // The logarithm of 2 comes in two parts, of which the first multiplies exactly.
  each([&](size_t i) HWY_ATTR { rest[i] = hn::MulAdd(shifted[i] - shifter, splat(-0.693359375F), rest[i]); });
  each([&](size_t i) HWY_ATTR { rest[i] = hn::MulAdd(shifted[i] - shifter, splat(2.12194440e-4F), rest[i]); });
  constexpr std::array kTerms{0.0083687357F, 0.0416683899F, 0.166665205F, 0.499999934F, 1.0F, 1.0F};
#pragma GCC unroll 6
  for (const float term : kTerms)
    each([&](size_t i) HWY_ATTR { values[i] = hn::MulAdd(values[i], rest[i], splat(term)); });
  each([&](size_t i)
           HWY_ATTR { values[i] *= hn::BitCast(Tag(), hn::ShiftLeft<23>(hn::BitCast(WordTag(), shifted[i]))); });
}

HWY_INLINE Vector decay(Vector x) {
  Vector values[] = {x};
  decay(values);
  return values[0];
}

}  // namespace convoy::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
