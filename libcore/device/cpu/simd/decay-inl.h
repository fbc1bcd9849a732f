// Highway includes this once for each instruction set, so it has a guard that toggles instead of #pragma once.
#if defined(CONVOY_DEVICE_CPU_DECAY_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CONVOY_DEVICE_CPU_DECAY_INL_H
#undef CONVOY_DEVICE_CPU_DECAY_INL_H
#else
#define CONVOY_DEVICE_CPU_DECAY_INL_H
#endif

#include <hwy/highway.h>

// Highway's math header must come after highway.h.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// exp(x) for x <= 0. Clamps x, because Highway's Exp is undefined far below the smallest float.
template <typename Tag, typename Vector>
HWY_INLINE Vector decay(Tag tag, Vector x) {
  return hn::Exp(tag, hn::Max(x, hn::Set(tag, -100.0F)));
}

}  // namespace convoy::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
