// Highway includes this once for each instruction set, so it has a guard that toggles instead of #pragma once.
#if defined(CONVOY_DEVICE_CPU_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CONVOY_DEVICE_CPU_LANES_INL_H
#undef CONVOY_DEVICE_CPU_LANES_INL_H
#else
#define CONVOY_DEVICE_CPU_LANES_INL_H
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <algorithm>
#include <cstdint>

#include "device/cpu/epilogue.h"

// Loads and stores of float and bf16, so that a loop is written once for both. Highway 1.0 lacks AVX512-BF16, so with
// AVX-512 those instructions are written out, and only a processor that has them may be given bf16. They are volatile,
// so that the compiler never moves one into the code for floats. AVX2 emulates them, for tests. Other instruction sets
// have no bf16.

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Tag>;
using WordTag = hn::RebindToSigned<Tag>;
using Words = hn::Vec<WordTag>;
constexpr int64_t kLanes = hn::MaxLanes(Tag());
constexpr bool kHasBf16 = HWY_TARGET <= HWY_AVX2;
/// How many values ahead a loop prefetches an array that comes from main memory.
constexpr int64_t kFetchedAhead = 1024;

/// The lanes that a load or a store covers. A load zeroes the others.
struct AllLanes {};
struct FirstLanes {
  int64_t count;
};

HWY_INLINE Vector splat(float value) { return hn::Set(Tag(), value); }
HWY_INLINE Vector zeros() { return hn::Zero(Tag()); }

/// Zeroes the lanes that are not covered.
HWY_INLINE Vector only(AllLanes /*lanes*/, Vector value) { return value; }
HWY_INLINE Vector only(FirstLanes lanes, Vector value) {
  return hn::IfThenElseZero(hn::FirstN(Tag(), lanes.count), value);
}

/// Whether masked loads of this type leave the other lanes' memory alone.
template <typename Lane>
constexpr bool kMasksMemory = HWY_TARGET <= HWY_AVX3 || (HWY_TARGET == HWY_AVX2 && sizeof(Lane) == 4);

template <typename Lane>
HWY_INLINE auto load_lanes(AllLanes /*lanes*/, const Lane* values) {
  return hn::LoadU(hn::Rebind<Lane, Tag>(), values);
}

template <typename Lane>
HWY_NOINLINE auto load_through_buffer(int64_t count, const Lane* values) {
  Lane buffer[kLanes] = {};
  std::copy_n(values, count, buffer);
  return load_lanes(AllLanes(), buffer);
}

template <typename Lane>
HWY_INLINE auto load_lanes(FirstLanes lanes, const Lane* values) {
  if constexpr (kMasksMemory<Lane>) {
    const hn::Rebind<Lane, Tag> tag;
    return hn::MaskedLoad(hn::FirstN(tag, lanes.count), tag, values);
  } else {
    return lanes.count == kLanes ? load_lanes(AllLanes(), values) : load_through_buffer(lanes.count, values);
  }
}

template <typename AnyVector, typename Lane>
HWY_INLINE void store_lanes(AllLanes /*lanes*/, AnyVector vector, Lane* values) {
  hn::StoreU(vector, hn::Rebind<Lane, Tag>(), values);
}

/// Stores fewer lanes than `tag` has, a half at a time.
template <typename AnyTag, typename Lane>
HWY_INLINE void store_by_halves(AnyTag /*tag*/, hn::Vec<AnyTag> vector, int64_t count, Lane* values) {
  if constexpr (constexpr int64_t kHalf = hn::MaxLanes(AnyTag()) / 2; kHalf > 0) {
    const hn::Half<AnyTag> half;
    auto part = hn::LowerHalf(half, vector);
    if ((count & kHalf) != 0) {
      hn::StoreU(part, half, values);
      part = UpperHalf(half, vector);
      values += kHalf;
    }
    store_by_halves(half, part, count, values);
  }
}

template <typename AnyVector, typename Lane>
HWY_INLINE void store_lanes(FirstLanes lanes, AnyVector vector, Lane* values) {
  const hn::Rebind<Lane, Tag> tag;
  // AVX2's masked store is slow on AMD's processors.
  if constexpr (HWY_TARGET <= HWY_AVX3) {
    hn::BlendedStore(vector, hn::FirstN(tag, lanes.count), tag, values);
  } else {
    HWY_LIKELY(lanes.count == kLanes) ? store_lanes(AllLanes(), vector, values)
                                      : store_by_halves(tag, vector, lanes.count, values);
  }
}

/// The bits of the nearest bf16 values, as nearest_bfloat16() gives them, except that AVX-512 flushes denormals.
HWY_INLINE auto nearest_halves(Vector value) {
  const hn::Rebind<uint16_t, Tag> halves;
#if HWY_TARGET <= HWY_AVX3
  hn::Vec<decltype(halves)> bits;
  asm volatile("vcvtneps2bf16 %1, %0" : "=v"(bits.raw) : "v"(value.raw));
  return bits;
#else
  const hn::RebindToUnsigned<Tag> words;
  const auto bits = hn::BitCast(words, hn::IfThenElse(hn::IsNaN(value), hn::NaN(Tag()), value));
  const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(words, 1));
  const auto nudge = hn::IfThenZeroElse(hn::RebindMask(words, hn::IsNaN(value)), hn::Set(words, 0x7fff) + odd);
  return hn::DemoteTo(halves, hn::BitCast(WordTag(), hn::ShiftRight<16>(bits + nudge)));
#endif
}

template <typename Halves>
HWY_INLINE Vector widened(Halves bits) {
  return hn::BitCast(Tag(), hn::ShiftLeft<16>(hn::PromoteTo(WordTag(), bits)));
}

template <typename Lanes>
HWY_INLINE Vector load(Lanes lanes, const float* values) {
  return load_lanes(lanes, values);
}
template <typename Lanes>
HWY_INLINE Vector load(Lanes lanes, const Bf16* values) {
  return widened(load_lanes(lanes, reinterpret_cast<const uint16_t*>(values)));
}

template <typename Lanes>
HWY_INLINE void store(Lanes lanes, Vector value, float* values) {
  store_lanes(lanes, value, values);
}
template <typename Lanes>
HWY_INLINE void store(Lanes lanes, Vector value, Bf16* values) {
  store_lanes(lanes, nearest_halves(value), reinterpret_cast<uint16_t*>(values));
}

/// What a store as `Value` and then a load would give.
template <typename Value>
HWY_INLINE Vector as_stored(Vector value) {
  if constexpr (std::is_same_v<Value, Bf16>) return widened(nearest_halves(value));
  return value;
}

/// Words that hold the nearest bf16 to `first` in their low half, and to `second` in their high half.
HWY_INLINE Vector paired(Vector first, Vector second) {
#if HWY_TARGET <= HWY_AVX3
  const hn::Repartition<uint16_t, Tag> halves;
  hn::Vec<decltype(halves)> both;
  asm volatile("vcvtne2ps2bf16 %1, %2, %0" : "=v"(both.raw) : "v"(first.raw), "v"(second.raw));
  const Words order = hn::Iota(WordTag(), 0) * hn::Set(WordTag(), 0x10001) + hn::Set(WordTag(), 0x100000);
  return hn::BitCast(Tag(), Words{_mm512_permutexvar_epi16(order.raw, both.raw)});
#else
  return hn::Or(hn::BitCast(Tag(), hn::PromoteTo(WordTag(), nearest_halves(first))), as_stored<Bf16>(second));
#endif
}

/// `sum` plus the product of two floats, or plus both products of two pairs.
template <typename Factor>
HWY_INLINE Vector multiply_words(Vector one, Vector other, Vector sum) {
  if constexpr (std::is_same_v<Factor, float>) return hn::MulAdd(one, other, sum);
#if HWY_TARGET <= HWY_AVX3
  asm volatile("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(one.raw), "v"(other.raw));
  return sum;
#else
  const auto high = [](Vector pair) HWY_ATTR { return hn::And(pair, hn::BitCast(Tag(), hn::Set(WordTag(), ~0xffff))); };
  const auto low = [](Vector pair)
                       HWY_ATTR { return hn::BitCast(Tag(), hn::ShiftLeft<16>(hn::BitCast(WordTag(), pair))); };
  return hn::MulAdd(low(one), low(other), hn::MulAdd(high(one), high(other), sum));
#endif
}

/// Calls `body(Value())` with the type that `values` points to.
template <typename Body>
HWY_INLINE void with_type(ConstValues values, const Body& body) {
  if (!values.is_bf16()) return body(float());
  if constexpr (kHasBf16) return body(Bf16());
  HWY_ABORT("this instruction set has no bf16");
}

/// Calls `body(lanes, index)` on each vector of [begin, end).
template <typename Body>
HWY_INLINE void for_lanes(int64_t begin, int64_t end, const Body& body) {
  int64_t i = begin;
  for (; i + kLanes <= end; i += kLanes) body(AllLanes(), i);
  if (i < end) body(FirstLanes{end - i}, i);
}

/// Clamps `x` to [low, high]. Unlike Highway's Min and Max, this propagates NaN with every instruction set.
HWY_INLINE Vector clamped(Vector x, float low, float high) {
  // x86's instructions give their second operand if either is NaN.
  if constexpr (HWY_TARGET <= HWY_SSE4) return hn::Min(splat(high), hn::Max(splat(low), x));
  return hn::IfThenElse(x > splat(high), splat(high), hn::IfThenElse(x < splat(low), splat(low), x));
}

/// The sum is rounded as if the addition were an op of its own, so that fusing it changes no bit.
template <typename Value, typename Lanes>
HWY_INLINE Vector with_other(const Epilogue& epilogue, Lanes lanes, Vector value, int64_t at) {
  return as_stored<Value>(value) + load(lanes, epilogue.other.as<Value>() + at);
}

template <typename Value, typename Lanes>
HWY_INLINE Vector gated(const Epilogue& epilogue, Lanes lanes, Vector value, int64_t at) {
  const Vector gate = load(lanes, epilogue.gate.as<Value>() + at);
  return hn::IfThenElseZero(hn::And(gate > splat(epilogue.low), gate < splat(epilogue.high)), value);
}

/// Applies `epilogue` to `value`, and stores it at offset `at` of `result`.
template <typename Value, typename Lanes>
HWY_INLINE void finish(const Epilogue& epilogue, Lanes lanes, Vector value, Value* result, int64_t at) {
  if (epilogue.other) value = with_other<Value>(epilogue, lanes, value, at);
  if (epilogue.gate) value = gated<Value>(epilogue, lanes, value, at);
  store(lanes, epilogue.clamps ? clamped(value, epilogue.low, epilogue.high) : value, result + at);
}

/// Adds each lane to its own total. `totals` needs room for a whole vector.
HWY_INLINE void add_to_doubles(Vector vector, double* totals) {
#if HWY_TARGET == HWY_SCALAR
  *totals += hn::GetLane(vector);
#else
  const hn::Repartition<double, Tag> doubles;
  const hn::Half<Tag> half;
  double* upper = totals + hn::Lanes(doubles);
  hn::StoreU(hn::LoadU(doubles, totals) + hn::PromoteTo(doubles, hn::LowerHalf(half, vector)), doubles, totals);
  hn::StoreU(hn::LoadU(doubles, upper) + hn::PromoteTo(doubles, hn::UpperHalf(half, vector)), doubles, upper);
#endif
}

}  // namespace convoy::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
