#include <limits>

#include "device/cpu/simd/loops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/tokens.cpp"
#include <hwy/foreach_target.h>  // must come before the other Highway headers

#include "device/cpu/simd/decay-inl.h"
#include "device/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::HWY_NAMESPACE {
namespace {

HWY_INLINE float lane_sum(Vector vector) { return hn::GetLane(hn::SumOfLanes(Tag(), vector)); }

/// Replaces each score by exp(score - the largest), and returns their sum. A NaN among the scores makes it NaN.
HWY_INLINE float exponentiate(float* scores, int64_t count) {
  constexpr int64_t kAtOnce = 4;
  Vector most = load(AllLanes(), scores);
  for (int64_t i = kLanes; i < count; i += kLanes) most = hn::Max(most, load(AllLanes(), scores + i));
  const Vector largest = hn::MaxOfLanes(Tag(), most);
  Vector total = zeros();
  Vector spoilt = zeros();
  const auto take = [&]<size_t Count>(Vector(&values)[Count], int64_t first) HWY_ATTR {
    for (size_t i = 0; i < Count; ++i) {
      values[i] = load(AllLanes(), scores + first + i * kLanes) - largest;
      spoilt = hn::Or(spoilt, hn::VecFromMask(Tag(), hn::IsNaN(values[i])));
    }
    decay(values);
    for (size_t i = 0; i < Count; ++i) {
      store(AllLanes(), values[i], scores + first + i * kLanes);
      total += values[i];
    }
  };
  Vector several[kAtOnce];
  Vector one[1];
  int64_t i = 0;
  for (; i + kAtOnce * kLanes <= count; i += kAtOnce * kLanes) take(several, i);
  for (; i < count; i += kLanes) take(one, i);
  return lane_sum(total + spoilt);
}

}  // namespace

void attention_softmax(const Dropout& op, RandomKey key, int64_t seen, float* scores, float* slopes) {
  const int64_t count = round_up(seen, kLanes);
  std::fill(scores + seen, scores + count, -std::numeric_limits<float>::infinity());
  const Vector share = splat(1 / exponentiate(scores, count));
  if (slopes != nullptr) {
    std::fill(slopes + seen, slopes + count, 0.0F);
    if (op.rate > 0) drop_out(op, key, slopes, slopes, count);
    Vector sum = zeros();
    for (int64_t i = 0; i < count; i += kLanes)
      sum = hn::MulAdd(load(AllLanes(), scores + i), load(AllLanes(), slopes + i), sum);
    const Vector mean = splat(lane_sum(sum)) * share;
    for (int64_t i = 0; i < count; i += kLanes)
      store(AllLanes(), load(AllLanes(), scores + i) * share * (load(AllLanes(), slopes + i) - mean), slopes + i);
  }
  for (int64_t i = 0; i < count; i += kLanes) store(AllLanes(), load(AllLanes(), scores + i) * share, scores + i);
  if (op.rate > 0) drop_out(op, key, scores, scores, count);
}

void rotate_heads(const float* angles, bool backward, int64_t width, int64_t heads, ConstValues source,
                  Values destination) {
  const int64_t half = width / 2;
  const Vector sign = splat(backward ? -1 : 1);
  with_type(source, [=]<typename Value>(Value) HWY_ATTR {
    for (int64_t first = 0; first < heads * width; first += width) {
      for_lanes(0, half, [=](auto lanes, int64_t i) HWY_ATTR {
        const Vector cosine = load(lanes, angles + i);
        const Vector sine = load(lanes, angles + half + i) * sign;
        const Vector one = load(lanes, source.as<Value>() + first + i);
        const Vector other = load(lanes, source.as<Value>() + first + half + i);
        store(lanes, hn::NegMulAdd(other, sine, one * cosine), destination.as<Value>() + first + i);
        store(lanes, hn::MulAdd(one, sine, other * cosine), destination.as<Value>() + first + half + i);
      });
    }
  });
}

void add_scaled(ConstValues values, float factor, int64_t count, float* sums) {
  with_type(values, [=]<typename Value>(Value) HWY_ATTR {
    for_lanes(0, count, [=](auto lanes, int64_t i) HWY_ATTR {
      store(lanes, hn::MulAdd(load(lanes, values.as<Value>() + i), splat(factor), load(lanes, sums + i)), sums + i);
    });
  });
}

}  // namespace convoy::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::cpu {

HWY_EXPORT(attention_softmax);
HWY_EXPORT(rotate_heads);
HWY_EXPORT(add_scaled);

void attention_softmax(const Dropout& op, RandomKey key, int64_t seen, float* scores, float* slopes) {
  HWY_DYNAMIC_DISPATCH(attention_softmax)(op, key, seen, scores, slopes);
}

void rotate_heads(const float* angles, bool backward, int64_t width, int64_t heads, ConstValues source,
                  Values destination) {
  HWY_DYNAMIC_DISPATCH(rotate_heads)(angles, backward, width, heads, source, destination);
}

void add_scaled(ConstValues values, float factor, int64_t count, float* sums) {
  HWY_DYNAMIC_DISPATCH(add_scaled)(values, factor, count, sums);
}

}  // namespace convoy::cpu
#endif
