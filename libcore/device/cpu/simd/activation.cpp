#include <numbers>

#include "device/cpu/simd/loops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/simd/activation.cpp"
#include <hwy/foreach_target.h>  // must come before the other Highway headers

#include "device/cpu/simd/decay-inl.h"
#include "device/cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::HWY_NAMESPACE {
namespace {

/// The normal distribution function, within 1e-7: Abramowitz and Stegun, formula 26.2.17.
HWY_INLINE Vector normal_cdf(Vector x, Vector density) {
  const Vector one = splat(1.0F);
  const Vector t = one / hn::MulAdd(hn::Abs(x), splat(0.2316419F), one);
  Vector sum = splat(1.330274429F);
  for (const float term : {-1.821255978F, 1.781477937F, -0.356563782F, 0.319381530F})
    sum = hn::MulAdd(sum, t, splat(term));
  const Vector tail = sum * t * density;
  return hn::IfThenElse(x < zeros(), tail, one - tail);
}

HWY_INLINE Vector normal_density(Vector gaussian) {
  return gaussian * splat(std::numbers::inv_sqrtpi_v<float> / std::numbers::sqrt2_v<float>);
}

/// `small` is exp(-|x|).
HWY_INLINE Vector sigmoid(Vector x, Vector small) {
  const Vector one = splat(1.0F);
  return hn::IfThenElse(x < zeros(), small, one) / (one + small);
}

/// The slope of x * sigmoid(u), given `small`, which is exp(-|u|), and `growth`: x times the slope of u.
HWY_INLINE Vector gated_slope(Vector u, Vector small, Vector growth) {
  const Vector one = splat(1.0F);
  const Vector large = one / (one + small);
  return hn::MulAdd(growth, small * large, hn::IfThenElse(u < zeros(), small, one)) * large;
}

/// GeluTanh is x * sigmoid(u), where u is this with `cubic` 1. With `cubic` 3 it is x times the slope of u.
HWY_INLINE Vector gelu_polynomial(Vector x, float cubic) {
  constexpr float kFactor = 2 * std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
  return x * hn::MulAdd(x * x, splat(cubic * 0.044715F * kFactor), splat(kFactor));
}

/// The exponent whose exponential activation_of() and gradient_of() take as `small`. Most kinds ignore it.
template <ActivationKind Kind>
HWY_INLINE Vector exponent_of(Vector x) {
  if constexpr (Kind == ActivationKind::Gelu) return x * x * splat(-0.5F);
  return hn::Or(Kind == ActivationKind::GeluTanh ? gelu_polynomial(x, 1) : x, splat(-0.0F));
}

template <ActivationKind Kind>
HWY_INLINE Vector activation_of(const Activation& op, Vector x, Vector small) {
  const auto negative = x < zeros();
  if constexpr (Kind == ActivationKind::Relu) {
    return hn::IfThenZeroElse(negative, x);
  } else if constexpr (Kind == ActivationKind::Elu) {
    const Vector curve = hn::Expm1(Tag(), hn::Max(hn::IfThenElseZero(negative, x), splat(-20.0F)));
    return hn::IfThenElse(negative, curve * splat(op.slope), x);
  } else if constexpr (Kind == ActivationKind::Tanh) {
    const auto missing = hn::IsNaN(x);  // Highway's Tanh would convert NaN to an integer.
    return hn::IfThenElse(missing, x, hn::Tanh(Tag(), hn::IfThenZeroElse(missing, x)));
  } else if constexpr (Kind == ActivationKind::Sigmoid) {
    return hn::IfThenElse(hn::IsNaN(x), x, sigmoid(x, small));
  } else if constexpr (Kind == ActivationKind::Gelu) {
    return x * normal_cdf(x, normal_density(small));
  } else if constexpr (Kind == ActivationKind::GeluTanh || Kind == ActivationKind::Silu) {
    return x * sigmoid(x, small);
  } else if constexpr (Kind == ActivationKind::LeakyRelu) {
    return hn::IfThenElse(negative, x * splat(op.slope), x);
  } else if constexpr (Kind == ActivationKind::HardSwish) {
    return x * (clamped(x + splat(3.0F), 0, 6) * splat(1.0F / 6));
  } else {
    return clamped(hn::MulAdd(x, splat(op.slope), splat(op.offset)), op.low, op.high);
  }
}

template <ActivationKind Kind>
HWY_INLINE Vector gradient_of(const Activation& op, Vector kept, Vector small, Vector gradient) {
  const Vector one = splat(1.0F);
  if constexpr (Kind == ActivationKind::Relu) {
    return hn::IfThenElseZero(kept > zeros(), gradient);
  } else if constexpr (Kind == ActivationKind::Elu) {
    return hn::IfThenElse(kept > zeros(), gradient, gradient * (kept + splat(op.slope)));
  } else if constexpr (Kind == ActivationKind::Tanh) {
    return gradient * hn::NegMulAdd(kept, kept, one);
  } else if constexpr (Kind == ActivationKind::Sigmoid) {
    return gradient * kept * (one - kept);
  } else if constexpr (Kind == ActivationKind::Gelu) {
    const Vector density = normal_density(small);
    return gradient * hn::MulAdd(kept, density, normal_cdf(kept, density));
  } else if constexpr (Kind == ActivationKind::GeluTanh) {
    const Vector x = clamped(kept, -20, 20);  // The slope is flat long before 20, and the cube must not overflow.
    return gradient * gated_slope(x, small, gelu_polynomial(x, 3));
  } else if constexpr (Kind == ActivationKind::Silu) {
    return gradient * gated_slope(kept, small, kept);
  } else if constexpr (Kind == ActivationKind::LeakyRelu) {
    return hn::IfThenElse(kept > zeros(), gradient, gradient * splat(op.slope));
  } else if constexpr (Kind == ActivationKind::HardSwish) {
    const Vector bent = gradient * hn::MulAdd(kept, splat(1.0F / 3), splat(0.5F));
    return hn::IfThenElseZero(kept > splat(-3.0F), hn::IfThenElse(kept < splat(3.0F), bent, gradient));
  } else {
    const auto inside = hn::And(kept > splat(op.low), kept < splat(op.high));
    return hn::IfThenElseZero(inside, gradient * splat(op.slope));
  }
}

template <ActivationKind Kind, size_t Count, typename Lanes, typename Value, typename Compute>
HWY_INLINE void map_vectors(Lanes lanes, int64_t first, const Value* source, Value* result, const Compute& compute) {
  Vector small[Count];
#pragma GCC unroll 4
  for (size_t v = 0; v < Count; ++v) small[v] = exponent_of<Kind>(load(lanes, source + first + v * kLanes));
  decay(small);
#pragma GCC unroll 4
  for (size_t v = 0; v < Count; ++v, first += kLanes)
    store(lanes, compute(lanes, first, load(lanes, source + first), small[v]), result + first);
}

/// Stores `compute(lanes, index, x, small)` for each vector x of `source`.
template <ActivationKind Kind, typename Value, typename Compute>
HWY_INLINE void map_values(int64_t count, const Value* source, Value* result, const Compute& compute) {
  constexpr int64_t kVectors = 4;
  int64_t i = 0;
  for (; i + kVectors * kLanes <= count; i += kVectors * kLanes)
    map_vectors<Kind, kVectors>(AllLanes(), i, source, result, compute);
  for (; i < count; i += kLanes)
    map_vectors<Kind, 1>(FirstLanes{std::min(kLanes, count - i)}, i, source, result, compute);
}

/// Calls `body` with the kind as a compile-time constant. Scale stands for every clamped linear function.
template <typename Body>
HWY_INLINE void with_kind(ActivationKind kind, const Body& body) {
  using enum ActivationKind;
  switch (kind) {
    case Relu: return body(std::integral_constant<ActivationKind, Relu>());
    case Elu: return body(std::integral_constant<ActivationKind, Elu>());
    case Tanh: return body(std::integral_constant<ActivationKind, Tanh>());
    case Sigmoid: return body(std::integral_constant<ActivationKind, Sigmoid>());
    case Gelu: return body(std::integral_constant<ActivationKind, Gelu>());
    case GeluTanh: return body(std::integral_constant<ActivationKind, GeluTanh>());
    case Silu: return body(std::integral_constant<ActivationKind, Silu>());
    case LeakyRelu: return body(std::integral_constant<ActivationKind, LeakyRelu>());
    case HardSwish: return body(std::integral_constant<ActivationKind, HardSwish>());
    case HardSigmoid:
    case Clip:
    case Scale: return body(std::integral_constant<ActivationKind, Scale>());
  }
}

}  // namespace

HWY_FLATTEN void activate(const Activation& op, ConstValues input, Values output, int64_t count) {
  with_kind(op.kind, [=](auto kind) HWY_ATTR {
    with_type(input, [=]<typename Value>(Value) HWY_ATTR {
      constexpr ActivationKind kKind = decltype(kind)::value;
      map_values<kKind>(count, input.as<Value>(), output.as<Value>(),
                        [=](auto, int64_t, Vector x, Vector small)
                            HWY_ATTR { return activation_of<kKind>(op, x, small); });
    });
  });
}

HWY_FLATTEN void activation_gradient(const Activation& op, ConstValues kept, ConstValues output_gradient,
                                     Values input_gradient, int64_t count) {
  with_kind(op.kind, [=](auto kind) HWY_ATTR {
    with_type(kept, [=]<typename Value>(Value) HWY_ATTR {
      constexpr ActivationKind kKind = decltype(kind)::value;
      map_values<kKind>(count, kept.as<Value>(), input_gradient.as<Value>(),
                        [=](auto lanes, int64_t i, Vector x, Vector small) HWY_ATTR {
                          hwy::Prefetch(kept.as<Value>() + i + kFetchedAhead);
                          return gradient_of<kKind>(op, x, small, load(lanes, output_gradient.as<Value>() + i));
                        });
    });
  });
}

}  // namespace convoy::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::cpu {

HWY_EXPORT(activate);
HWY_EXPORT(activation_gradient);

void activate(const Activation& op, ConstValues input, Values output, int64_t count) {
  HWY_DYNAMIC_DISPATCH(activate)(op, input, output, count);
}

void activation_gradient(const Activation& op, ConstValues kept, ConstValues output_gradient, Values input_gradient,
                         int64_t count) {
  HWY_DYNAMIC_DISPATCH(activation_gradient)(op, kept, output_gradient, input_gradient, count);
}

}  // namespace convoy::cpu
#endif
