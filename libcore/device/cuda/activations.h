#pragma once

#include <cmath>

#include "base/anywhere.h"
#include "graph/ops/elementwise.h"

// The activations and their derivatives, in float. They compare instead of calling fminf or fmaxf, which would swallow
// NaN.

namespace convoy::cuda {

constexpr float kSqrtHalf = 0.70710678F;
constexpr float kNormalPeak = 0.39894228F;  ///< 1 / sqrt(2 pi)

// (1 + tanh(u)) / 2 is sigmoid(2u), so the approximate GELU is x * sigmoid(kGeluLinear * x + kGeluCubic * x^3).
constexpr float kGeluLinear = 4 * kNormalPeak;
constexpr float kGeluCubic = 0.044715F * kGeluLinear;

CONVOY_ANYWHERE inline float clamped(float x, float low, float high) {
  if (x < low) return low;
  return x > high ? high : x;
}

CONVOY_ANYWHERE inline float sigmoid(float x) { return 1 / (1 + expf(-x)); }

CONVOY_ANYWHERE inline float normal_cdf(float x) { return 0.5F * erfcf(-kSqrtHalf * x); }

CONVOY_ANYWHERE inline float gelu_logit(float x) { return x * (kGeluLinear + kGeluCubic * x * x); }

/// The slope of x * sigmoid(logit), where `stretch` is x times the logit's slope.
CONVOY_ANYWHERE inline float gated_slope(float logit, float stretch) {
  const float tail = expf(-fabsf(logit));
  const float larger = 1 / (1 + tail);
  const float smaller = tail * larger;
  return (logit < 0 ? smaller : larger) + stretch * smaller * larger;
}

CONVOY_ANYWHERE inline float relu(float x) { return x < 0 ? 0 : x; }
CONVOY_ANYWHERE inline float relu_slope(float y) { return y > 0 ? 1 : 0; }

CONVOY_ANYWHERE inline float activate(const Activation& op, float x) {
  switch (op.kind) {
    case ActivationKind::Relu: return relu(x);
    case ActivationKind::Elu: return x < 0 ? op.slope * expm1f(x) : x;
    case ActivationKind::Tanh: return tanhf(x);
    case ActivationKind::Sigmoid: return sigmoid(x);
    case ActivationKind::Gelu: return x * normal_cdf(x);
    case ActivationKind::GeluTanh: return x * sigmoid(gelu_logit(x));
    case ActivationKind::Silu: return x * sigmoid(x);
    case ActivationKind::LeakyRelu: return x < 0 ? op.slope * x : x;
    case ActivationKind::HardSwish: return x * (clamped(x + 3, 0, 6) * (1.0F / 6));
    default: return clamped(op.slope * x + op.offset, op.low, op.high);
  }
}

/// The activation's derivative. `kept` is the value that op.slope_source() names: the forward pass's input or output.
CONVOY_ANYWHERE inline float slope_at(const Activation& op, float kept) {
  switch (op.kind) {
    case ActivationKind::Relu: return relu_slope(kept);
    case ActivationKind::Elu: return kept > 0 ? 1 : kept + op.slope;
    case ActivationKind::Tanh: return 1 - kept * kept;
    case ActivationKind::Sigmoid: return kept * (1 - kept);
    case ActivationKind::Gelu: return normal_cdf(kept) + kept * kNormalPeak * expf(-0.5F * kept * kept);
    case ActivationKind::GeluTanh: {
      const float x = clamped(kept, -20, 20);  // The derivative is 0 or 1 beyond 20, and the cube could overflow.
      return gated_slope(gelu_logit(x), x * (kGeluLinear + 3 * kGeluCubic * x * x));
    }
    case ActivationKind::Silu: return gated_slope(kept, kept);
    case ActivationKind::LeakyRelu: return kept > 0 ? 1 : op.slope;
    case ActivationKind::HardSwish:
      if (kept <= -3) return 0;
      return kept < 3 ? kept * (1.0F / 3) + 0.5F : 1;
    default: return kept > op.low && kept < op.high ? op.slope : 0;
  }
}

}  // namespace convoy::cuda
