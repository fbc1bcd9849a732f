#include <numbers>

#include "device/cpu/vector_loops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "device/cpu/vector_elementwise.cpp"
#include <hwy/foreach_target.h>  // must come before the other Highway headers

#include <hwy/contrib/math/math-inl.h>

#include "device/cpu/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace convoy::cpu::HWY_NAMESPACE {
namespace {

/// exp(x) for x <= 0. Highway's result is undefined far below the smallest float.
template <typename Tag, typename Vector>
HWY_INLINE Vector decay(Tag tag, Vector x) {
  return hn::Exp(tag, hn::Max(x, hn::Set(tag, -100.0F)));
}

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

template <ActivationKind Kind, typename Tag, typename Vector>
HWY_INLINE Vector activation_of(Tag tag, Vector x) {
  const auto negative = x < hn::Zero(tag);
  if constexpr (Kind == ActivationKind::Relu) {
    return hn::IfThenZeroElse(negative, x);
  } else if constexpr (Kind == ActivationKind::Elu) {
    return hn::IfThenElse(negative, hn::Expm1(tag, hn::Max(hn::IfThenElseZero(negative, x), hn::Set(tag, -20.0F))), x);
  } else if constexpr (Kind == ActivationKind::Tanh) {
    return hn::IfThenElse(hn::IsNaN(x), x, hn::Tanh(tag, x));
  } else if constexpr (Kind == ActivationKind::Sigmoid) {
    const Vector one = hn::Set(tag, 1.0F);
    const Vector small = decay(tag, hn::Neg(hn::Abs(x)));
    return hn::IfThenElse(hn::IsNaN(x), x, hn::IfThenElse(negative, small, one) / (one + small));
  } else {
    return x * normal_cdf(tag, x, normal_density(tag, x));
  }
}

template <ActivationKind Kind, typename Tag, typename Vector>
HWY_INLINE Vector gradient_of(Tag tag, Vector kept, Vector gradient) {
  const Vector one = hn::Set(tag, 1.0F);
  if constexpr (Kind == ActivationKind::Relu) {
    return hn::IfThenElseZero(kept > hn::Zero(tag), gradient);
  } else if constexpr (Kind == ActivationKind::Elu) {
    return hn::IfThenElse(kept > hn::Zero(tag), gradient, gradient * (kept + one));
  } else if constexpr (Kind == ActivationKind::Tanh) {
    return gradient * hn::NegMulAdd(kept, kept, one);
  } else if constexpr (Kind == ActivationKind::Sigmoid) {
    return gradient * kept * (one - kept);
  } else {
    const Vector density = normal_density(tag, kept);
    return gradient * hn::MulAdd(kept, density, normal_cdf(tag, kept, density));
  }
}

/// Calls `body` with the kind as a compile-time constant.
template <typename Body>
HWY_INLINE void with_kind(ActivationKind kind, const Body& body) {
  using enum ActivationKind;
  switch (kind) {
    case Relu: return body(std::integral_constant<ActivationKind, Relu>());
    case Elu: return body(std::integral_constant<ActivationKind, Elu>());
    case Tanh: return body(std::integral_constant<ActivationKind, Tanh>());
    case Sigmoid: return body(std::integral_constant<ActivationKind, Sigmoid>());
    default: return body(std::integral_constant<ActivationKind, Gelu>());
  }
}

}  // namespace

void activate(ActivationKind kind, const float* input, float* output, int64_t count) {
  with_kind(kind, [=](auto constant) HWY_ATTR {
    for_lanes(0, count, [=](auto tag, int64_t i) HWY_ATTR {
      hn::StoreU(activation_of<decltype(constant)::value>(tag, hn::LoadU(tag, input + i)), tag, output + i);
    });
  });
}

void activation_gradient(ActivationKind kind, const float* kept, const float* output_gradient, float* input_gradient,
                         int64_t count) {
  with_kind(kind, [=](auto constant) HWY_ATTR {
    for_lanes(0, count, [=](auto tag, int64_t i) HWY_ATTR {
      const auto gradient =
          gradient_of<decltype(constant)::value>(tag, hn::LoadU(tag, kept + i), hn::LoadU(tag, output_gradient + i));
      hn::StoreU(gradient, tag, input_gradient + i);
    });
  });
}

// The compiler vectorises this loop itself, for each instruction set.
void drop_out(const Dropout& op, RandomKey key, const float* source, float* destination, int64_t count) {
  const uint32_t threshold = op.threshold();
  const auto gain = static_cast<float>(op.gain());
  for (int64_t i = 0; i < count; ++i)
    destination[i] = source[i] * (key.bits32(static_cast<uint32_t>(i)) >= threshold ? gain : 0.0F);
}

void sum_rows(const float* rows, int64_t row_count, int64_t width, bool accumulate, float* total) {
  for_lanes(0, width, [=](auto tag, int64_t i) HWY_ATTR {
    auto sum = accumulate ? hn::LoadU(tag, total + i) : hn::Zero(tag);
    for (int64_t row = 0; row < row_count; ++row) sum += hn::LoadU(tag, rows + row * width + i);
    hn::StoreU(sum, tag, total + i);
  });
}

void combine(bool multiply, const float* one, int64_t one_step, const float* other, int64_t other_step, float* result,
             int64_t count) {
  for_lanes(0, count, [=](auto tag, int64_t i) HWY_ATTR {
    const auto left = one_step == 0 ? hn::Set(tag, *one) : hn::LoadU(tag, one + i);
    const auto right = other_step == 0 ? hn::Set(tag, *other) : hn::LoadU(tag, other + i);
    hn::StoreU(multiply ? left * right : left + right, tag, result + i);
  });
}

}  // namespace convoy::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace convoy::cpu {

HWY_EXPORT(activate);
HWY_EXPORT(activation_gradient);
HWY_EXPORT(drop_out);
HWY_EXPORT(sum_rows);
HWY_EXPORT(combine);

void activate(ActivationKind kind, const float* input, float* output, int64_t count) {
  HWY_DYNAMIC_DISPATCH(activate)(kind, input, output, count);
}

void activation_gradient(ActivationKind kind, const float* kept, const float* output_gradient, float* input_gradient,
                         int64_t count) {
  HWY_DYNAMIC_DISPATCH(activation_gradient)(kind, kept, output_gradient, input_gradient, count);
}

void drop_out(const Dropout& op, RandomKey key, const float* source, float* destination, int64_t count) {
  HWY_DYNAMIC_DISPATCH(drop_out)(op, key, source, destination, count);
}

void sum_rows(const float* rows, int64_t row_count, int64_t width, bool accumulate, float* total) {
  HWY_DYNAMIC_DISPATCH(sum_rows)(rows, row_count, width, accumulate, total);
}

void combine(bool multiply, const float* one, int64_t one_step, const float* other, int64_t other_step, float* result,
             int64_t count) {
  HWY_DYNAMIC_DISPATCH(combine)(multiply, one, one_step, other, other_step, result, count);
}

}  // namespace convoy::cpu
#endif
