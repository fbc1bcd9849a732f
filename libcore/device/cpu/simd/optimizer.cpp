#include <algorithm>
#include <cmath>

#include "base/parallel/prefetch.h"
#include "device/cpu/simd/loops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/optimizer.cpp"
#include <hwy/foreach_target.h>  // must come before the other Highway headers

#include "device/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::HWY_NAMESPACE {
namespace {

// Small enough to stay in the L1 cache between two passes.
constexpr int64_t kReducedAtOnce = 2048;

HWY_INLINE float sum_of_squares(const float* values, int64_t begin, int64_t end) {
  const hn::ScalableTag<float> tag;
  const auto lanes = static_cast<int64_t>(hn::Lanes(tag));
  auto even = hn::Zero(tag);
  auto odd = hn::Zero(tag);
  int64_t i = begin;
  for (; i + 2 * lanes <= end; i += 2 * lanes) {
    const auto first = hn::LoadU(tag, values + i);
    const auto second = hn::LoadU(tag, values + i + lanes);
    even = hn::MulAdd(first, first, even);
    odd = hn::MulAdd(second, second, odd);
  }
  float sum = hn::GetLane(hn::SumOfLanes(tag, even + odd));
  for (; i < end; ++i) sum += values[i] * values[i];
  return sum;
}

/// For values above 1e17 or so, whose squares overflow a float.
HWY_NOINLINE double wide_sum_of_squares(const float* values, int64_t begin, int64_t end) {
  double sum = 0;
  for (int64_t i = begin; i < end; ++i) sum += double{values[i]} * values[i];
  return sum;
}

HWY_INLINE double squares_of(const float* values, int64_t begin, int64_t end) {
  const float sum = sum_of_squares(values, begin, end);
  return std::isinf(sum) ? wide_sum_of_squares(values, begin, end) : sum;
}

HWY_INLINE void add_arrays(const float* one, const float* other, int64_t count, float* sum) {
  for_lanes(0, count, [=](auto lanes, int64_t i) HWY_ATTR {
    store(lanes, load(lanes, one + i) + load(lanes, other + i), sum + i);
  });
}

void update_by_sgd(const UpdateFactors factors, bool has_exp_avg, UpdateArrays arrays, Range slice, int64_t end) {
  for_lanes(slice.begin, slice.end, [=](auto lanes, int64_t i) HWY_ATTR {
    if (i + kFetchedAhead < end) prefetch_for_writing(arrays.weights + i + kFetchedAhead);
    const auto weight = load(lanes, arrays.weights + i);
    const auto scaled = splat(factors.scale) * load(lanes, arrays.gradient + i);
    auto direction = hn::MulAdd(splat(factors.weight_decay), weight, scaled);
    if (has_exp_avg) {
      direction = hn::MulAdd(splat(factors.momentum), load(lanes, arrays.exp_avg + i), direction);
      store(lanes, direction, arrays.exp_avg + i);
    }
    store(lanes, hn::NegMulAdd(splat(factors.lr), direction, weight), arrays.weights + i);
  });
}

void update_by_adam(const UpdateFactors factors, UpdateArrays arrays, Range slice, int64_t end) {
  for_lanes(slice.begin, slice.end, [=](auto lanes, int64_t i) HWY_ATTR {
    if (i + kFetchedAhead < end) prefetch_for_writing(arrays.weights + i + kFetchedAhead);
    const auto weight = load(lanes, arrays.weights + i);
    const auto scaled = splat(factors.scale) * load(lanes, arrays.gradient + i);
    const auto gradient = hn::MulAdd(splat(factors.weight_decay), weight, scaled);
    auto exp_avg = load(lanes, arrays.exp_avg + i);
    auto exp_avg_sq = load(lanes, arrays.exp_avg_sq + i);
    exp_avg = hn::MulAdd(splat(factors.one_minus_beta1), gradient - exp_avg, exp_avg);
    exp_avg_sq = hn::MulAdd(splat(factors.one_minus_beta2), hn::MulSub(gradient, gradient, exp_avg_sq), exp_avg_sq);
    store(lanes, exp_avg, arrays.exp_avg + i);
    store(lanes, exp_avg_sq, arrays.exp_avg_sq + i);
    const auto direction = exp_avg / (hn::Sqrt(exp_avg_sq) + splat(factors.epsilon));
    store(lanes, hn::NegMulAdd(splat(factors.lr), direction, weight * splat(factors.shrink)), arrays.weights + i);
  });
}

/// Later calls update the weights from `slice` up to `end`.
void update_by(const UpdateRule& rule, const UpdateFactors& factors, const UpdateArrays& arrays, Range slice,
               int64_t end) {
  if (rule.kind == OptimizerKind::Sgd) return update_by_sgd(factors, rule.needs_exp_avg(), arrays, slice, end);
  update_by_adam(factors, arrays, slice, end);
}

}  // namespace

double reduce_gradients(float* total, std::span<const float* const> others, Range slice) {
  double squares = 0;
  for (int64_t begin = slice.begin; begin < slice.end; begin += kReducedAtOnce) {
    const int64_t end = std::min(begin + kReducedAtOnce, slice.end);
    for (const float* other : others) add_arrays(total + begin, other + begin, end - begin, total + begin);
    squares += squares_of(total, begin, end);
  }
  return squares;
}

void update_weights(const UpdateRule& rule, const UpdateArrays& arrays, Range slice) {
  update_by(rule, factors_of(rule), arrays, slice, slice.end);
}

bool update_and_check(const UpdateRule& rule, const UpdateArrays& arrays, Range slice) {
  const UpdateFactors factors = factors_of(rule);
  double squares = 0;
  for (int64_t begin = slice.begin; begin < slice.end; begin += kReducedAtOnce) {
    const int64_t end = std::min(begin + kReducedAtOnce, slice.end);
    update_by(rule, factors, arrays, {begin, end}, slice.end);
    squares += squares_of(arrays.gradient, begin, end);
  }
  return std::isfinite(squares);
}

}  // namespace convoy::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::cpu {

HWY_EXPORT(reduce_gradients);
HWY_EXPORT(update_weights);
HWY_EXPORT(update_and_check);

double reduce_gradients(float* total, std::span<const float* const> others, Range slice) {
  return HWY_DYNAMIC_DISPATCH(reduce_gradients)(total, others, slice);
}

void update_weights(const UpdateRule& rule, const UpdateArrays& arrays, Range slice) {
  HWY_DYNAMIC_DISPATCH(update_weights)(rule, arrays, slice);
}

bool update_and_check(const UpdateRule& rule, const UpdateArrays& arrays, Range slice) {
  return HWY_DYNAMIC_DISPATCH(update_and_check)(rule, arrays, slice);
}

}  // namespace convoy::cpu
#endif
