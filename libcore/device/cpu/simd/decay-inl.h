// Highway includes this once for each instruction set, so it has a guard that toggles instead of #pragma once.
#if defined(CONVOY_DEVICE_CPU_DECAY_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CONVOY_DEVICE_CPU_DECAY_INL_H
#undef CONVOY_DEVICE_CPU_DECAY_INL_H
#else
#define CONVOY_DEVICE_CPU_DECAY_INL_H
#endif

#include <numbers>

#include "device/cpu/simd/lanes-inl.h"

// Highway's math header must come after highway.h.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::HWY_NAMESPACE {

/// exp(x) for x <= 0, within 2e-7 of it, and 0 below the smallest normal float. Highway's Exp covers every float, and
/// takes twice as long.
HWY_INLINE Vector decay(Vector x) {
  // Adding this rounds to an integer, and leaves the exponent field of 2 to that power in the low bits.
  const Vector shifter = splat(0x1.8p23F + 127);
  const Vector bounded = hn::Max(x, splat(-88.0F));
  const Vector shifted = hn::MulAdd(bounded, splat(std::numbers::log2e_v<float>), shifter);
  const Vector power = shifted - shifter;
  // The logarithm of 2 comes in two parts, of which the first multiplies exactly.
  const Vector rest = hn::MulAdd(power, splat(2.12194440e-4F), hn::MulAdd(power, splat(-0.693359375F), bounded));
  Vector sum = splat(0.00138145598F);
  for (const float term : {0.0083687357F, 0.0416683899F, 0.166665205F, 0.499999934F, 1.0F, 1.0F})
    sum = hn::MulAdd(sum, rest, splat(term));
  return sum * hn::BitCast(Tag(), hn::ShiftLeft<23>(hn::BitCast(WordTag(), shifted)));
}

}  // namespace convoy::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
