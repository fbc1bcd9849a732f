// Highway includes this once for each instruction set, so it has a guard that toggles instead of #pragma once.
#if defined(CONVOY_DEVICE_CPU_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CONVOY_DEVICE_CPU_LANES_INL_H
#undef CONVOY_DEVICE_CPU_LANES_INL_H
#else
#define CONVOY_DEVICE_CPU_LANES_INL_H
#endif

#include <hwy/highway.h>

#include <cstdint>

#include "device/cpu/epilogue.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Calls `body(tag, index)` over [begin, end): on whole vectors, and then on single lanes.
template <typename Body>
HWY_INLINE void for_lanes(int64_t begin, int64_t end, const Body& body) {
  const hn::ScalableTag<float> whole;
  const auto lanes = static_cast<int64_t>(hn::Lanes(whole));
  int64_t i = begin;
  for (; i + lanes <= end; i += lanes) body(whole, i);
  for (; i < end; ++i) body(hn::CappedTag<float, 1>(), i);
}

/// Clamps `x` to [low, high]. Unlike Highway's Min and Max, this propagates NaN with every instruction set.
template <typename Tag, typename Vector>
HWY_INLINE Vector clamped(Tag tag, Vector x, float low, float high) {
  const Vector raised = hn::IfThenElse(x < hn::Set(tag, low), hn::Set(tag, low), x);
  return hn::IfThenElse(x > hn::Set(tag, high), hn::Set(tag, high), raised);
}

template <typename Tag, typename Vector>
HWY_INLINE Vector gated(const Epilogue& epilogue, Tag tag, Vector value, int64_t at) {
  const Vector gate = hn::LoadU(tag, epilogue.gate + at);
  return hn::IfThenElseZero(hn::And(gate > hn::Set(tag, epilogue.low), gate < hn::Set(tag, epilogue.high)), value);
}

/// Applies `epilogue` to `value`, which belongs at offset `at` of the result.
template <typename Tag, typename Vector>
HWY_INLINE Vector with_epilogue_applied(const Epilogue& epilogue, Tag tag, Vector value, int64_t at) {
  if (epilogue.other != nullptr) value += hn::LoadU(tag, epilogue.other + at);
  if (epilogue.gate != nullptr) return gated(epilogue, tag, value, at);
  return epilogue.clamps ? clamped(tag, value, epilogue.low, epilogue.high) : value;
}

/// Adds each lane to its own total.
template <typename Tag, typename Vector>
HWY_INLINE void add_to_doubles(Tag /*tag*/, Vector vector, double* totals) {
  if constexpr (hn::MaxLanes(Tag()) == 1) {
    *totals += hn::GetLane(vector);
  } else {
#if HWY_TARGET != HWY_SCALAR
    const hn::Repartition<double, Tag> doubles;
    const hn::Half<Tag> half;
    double* upper = totals + hn::Lanes(doubles);
    hn::StoreU(hn::LoadU(doubles, totals) + hn::PromoteTo(doubles, hn::LowerHalf(half, vector)), doubles, totals);
    hn::StoreU(hn::LoadU(doubles, upper) + hn::PromoteTo(doubles, hn::UpperHalf(half, vector)), doubles, upper);
#endif
  }
}

}  // namespace convoy::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
