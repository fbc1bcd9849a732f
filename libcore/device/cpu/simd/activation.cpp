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

template <typename Tag, typename Vector>
HWY_INLINE Vector gaussian(Tag tag, Vector x) {
  return decay(tag, x * x * hn::Set(tag, -0.5F));
}

/// The normal distribution function, within 1e-7: Abramowitz and Stegun, formula 26.2.17.
template <typename Tag, typename Vector>
HWY_INLINE Vector normal_cdf(Tag tag, Vector x, Vector density) {
  const Vector one = hn::Set(tag, 1.0F);
  const Vector t = one / hn::MulAdd(hn::Abs(x), hn::Set(tag, 0.2316419F), one);
  Vector sum = hn::Set(tag, 1.330274429F);
  for (const float term : {-1.821255978F, 1.781477937F, -0.356563782F, 0.319381530F})
    sum = hn::MulAdd(sum, t, hn::Set(tag, term));
  const Vector tail = sum * t * density;
  return hn::IfThenElse(x < hn::Zero(tag), tail, one - tail);
}

template <typename Tag, typename Vector>
HWY_INLINE Vector normal_density(Tag tag, Vector x) {
  return gaussian(tag, x) * hn::Set(tag, std::numbers::inv_sqrtpi_v<float> / std::numbers::sqrt2_v<float>);
}

template <typename Tag, typename Vector>
HWY_INLINE Vector sigmoid(Tag tag, Vector x) {
  const Vector one = hn::Set(tag, 1.0F);
  const Vector small = decay(tag, hn::Neg(hn::Abs(x)));
  return hn::IfThenElse(x < hn::Zero(tag), small, one) / (one + small);
}

/// The slope of x * sigmoid(u), given `growth`: x times the slope of u.
template <typename Tag, typename Vector>
HWY_INLINE Vector gated_slope(Tag tag, Vector u, Vector growth) {
  const Vector one = hn::Set(tag, 1.0F);
  const Vector small = decay(tag, hn::Neg(hn::Abs(u)));
  const Vector large = one / (one + small);
  return hn::MulAdd(growth, small * large, hn::IfThenElse(u < hn::Zero(tag), small, one)) * large;
}

/// GeluTanh is x * sigmoid(u), where u is this with `cubic` 1. With `cubic` 3 it is x times the slope of u.
template <typename Tag, typename Vector>
HWY_INLINE Vector gelu_polynomial(Tag tag, Vector x, float cubic) {
  constexpr float kFactor = 2 * std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
  return x * hn::MulAdd(x * x, hn::Set(tag, cubic * 0.044715F * kFactor), hn::Set(tag, kFactor));
}

template <ActivationKind Kind, typename Tag, typename Vector>
HWY_INLINE Vector activation_of(const Activation& op, Tag tag, Vector x) {
  const auto negative = x < hn::Zero(tag);
  if constexpr (Kind == ActivationKind::Relu) {
    return hn::IfThenZeroElse(negative, x);
  } else if constexpr (Kind == ActivationKind::Elu) {
    const Vector curve = hn::Expm1(tag, hn::Max(hn::IfThenElseZero(negative, x), hn::Set(tag, -20.0F)));
    return hn::IfThenElse(negative, curve * hn::Set(tag, op.slope), x);
  } else if constexpr (Kind == ActivationKind::Tanh) {
    const auto missing = hn::IsNaN(x);  // Highway's Tanh would convert NaN to an integer.
    return hn::IfThenElse(missing, x, hn::Tanh(tag, hn::IfThenZeroElse(missing, x)));
  } else if constexpr (Kind == ActivationKind::Sigmoid) {
    return hn::IfThenElse(hn::IsNaN(x), x, sigmoid(tag, x));
  } else if constexpr (Kind == ActivationKind::Gelu) {
    return x * normal_cdf(tag, x, normal_density(tag, x));
  } else if constexpr (Kind == ActivationKind::GeluTanh) {
    return x * sigmoid(tag, gelu_polynomial(tag, x, 1));
  } else if constexpr (Kind == ActivationKind::Silu) {
    return x * sigmoid(tag, x);
  } else if constexpr (Kind == ActivationKind::LeakyRelu) {
    return hn::IfThenElse(negative, x * hn::Set(tag, op.slope), x);
  } else if constexpr (Kind == ActivationKind::HardSwish) {
    return x * (clamped(tag, x + hn::Set(tag, 3.0F), 0, 6) * hn::Set(tag, 1.0F / 6));
  } else {
    return clamped(tag, hn::MulAdd(x, hn::Set(tag, op.slope), hn::Set(tag, op.offset)), op.low, op.high);
  }
}

template <ActivationKind Kind, typename Tag, typename Vector>
HWY_INLINE Vector gradient_of(const Activation& op, Tag tag, Vector kept, Vector gradient) {
  const Vector one = hn::Set(tag, 1.0F);
  if constexpr (Kind == ActivationKind::Relu) {
    return hn::IfThenElseZero(kept > hn::Zero(tag), gradient);
  } else if constexpr (Kind == ActivationKind::Elu) {
    return hn::IfThenElse(kept > hn::Zero(tag), gradient, gradient * (kept + hn::Set(tag, op.slope)));
  } else if constexpr (Kind == ActivationKind::Tanh) {
    return gradient * hn::NegMulAdd(kept, kept, one);
  } else if constexpr (Kind == ActivationKind::Sigmoid) {
    return gradient * kept * (one - kept);
  } else if constexpr (Kind == ActivationKind::Gelu) {
    const Vector density = normal_density(tag, kept);
    return gradient * hn::MulAdd(kept, density, normal_cdf(tag, kept, density));
  } else if constexpr (Kind == ActivationKind::GeluTanh) {
    const Vector x = clamped(tag, kept, -20, 20);  // The slope is flat long before 20, and the cube must not overflow.
    return gradient * gated_slope(tag, gelu_polynomial(tag, x, 1), gelu_polynomial(tag, x, 3));
  } else if constexpr (Kind == ActivationKind::Silu) {
    return gradient * gated_slope(tag, kept, kept);
  } else if constexpr (Kind == ActivationKind::LeakyRelu) {
    return hn::IfThenElse(kept > hn::Zero(tag), gradient, gradient * hn::Set(tag, op.slope));
  } else if constexpr (Kind == ActivationKind::HardSwish) {
    const Vector bent = gradient * hn::MulAdd(kept, hn::Set(tag, 1.0F / 3), hn::Set(tag, 0.5F));
    return hn::IfThenElseZero(kept > hn::Set(tag, -3.0F), hn::IfThenElse(kept < hn::Set(tag, 3.0F), bent, gradient));
  } else {
    const auto inside = hn::And(kept > hn::Set(tag, op.low), kept < hn::Set(tag, op.high));
    return hn::IfThenElseZero(inside, gradient * hn::Set(tag, op.slope));
  }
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

void activate(const Activation& op, const float* input, float* output, int64_t count) {
  with_kind(op.kind, [=](auto constant) HWY_ATTR {
    for_lanes(0, count, [=](auto tag, int64_t i) HWY_ATTR {
      hn::StoreU(activation_of<decltype(constant)::value>(op, tag, hn::LoadU(tag, input + i)), tag, output + i);
    });
  });
}

void activation_gradient(const Activation& op, const float* kept, const float* output_gradient, float* input_gradient,
                         int64_t count) {
  with_kind(op.kind, [=](auto constant) HWY_ATTR {
    for_lanes(0, count, [=](auto tag, int64_t i) HWY_ATTR {
      const auto gradient = gradient_of<decltype(constant)::value>(op, tag, hn::LoadU(tag, kept + i),
                                                                   hn::LoadU(tag, output_gradient + i));
      hn::StoreU(gradient, tag, input_gradient + i);
    });
  });
}

}  // namespace convoy::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::cpu {

HWY_EXPORT(activate);
HWY_EXPORT(activation_gradient);

void activate(const Activation& op, const float* input, float* output, int64_t count) {
  HWY_DYNAMIC_DISPATCH(activate)(op, input, output, count);
}

void activation_gradient(const Activation& op, const float* kept, const float* output_gradient, float* input_gradient,
                         int64_t count) {
  HWY_DYNAMIC_DISPATCH(activation_gradient)(op, kept, output_gradient, input_gradient, count);
}

}  // namespace convoy::cpu
#endif
