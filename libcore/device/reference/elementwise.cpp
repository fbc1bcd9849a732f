#include <algorithm>
#include <cmath>
#include <numbers>

#include "device/reference/kernels.h"

namespace convoy::reference {
namespace {

double normal_cdf(double x) { return 0.5 * std::erfc(-x / std::numbers::sqrt2); }

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

constexpr double kGeluCubic = 0.044715;
constexpr double kGeluFactor = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;

double gelu_tanh_of(double x) { return std::tanh(kGeluFactor * (x + kGeluCubic * x * x * x)); }

double activate(const Activation& op, double x) {
  switch (op.kind) {
    case ActivationKind::Relu: return x < 0 ? 0 : x;
    case ActivationKind::Elu: return x < 0 ? op.slope * std::expm1(x) : x;
    case ActivationKind::Tanh: return std::tanh(x);
    case ActivationKind::Sigmoid: return sigmoid(x);
    case ActivationKind::Gelu: return x * normal_cdf(x);
    case ActivationKind::GeluTanh: return x * (1 + gelu_tanh_of(x)) / 2;
    case ActivationKind::Silu: return x * sigmoid(x);
    case ActivationKind::LeakyRelu: return x < 0 ? op.slope * x : x;
    case ActivationKind::HardSwish: return x * std::clamp(x + 3, 0.0, 6.0) / 6;
    default: return std::clamp<double>(op.slope * x + op.offset, op.low, op.high);
  }
}

/// `kept` is the value of the op's slope_source().
double slope(const Activation& op, double kept) {
  switch (op.kind) {
    case ActivationKind::Relu: return kept > 0 ? 1 : 0;
    case ActivationKind::Elu: return kept > 0 ? 1 : kept + op.slope;
    case ActivationKind::Tanh: return 1 - kept * kept;
    case ActivationKind::Sigmoid: return kept * (1 - kept);
    case ActivationKind::Gelu:
      return normal_cdf(kept) + kept * std::exp(-kept * kept / 2) / std::sqrt(2 * std::numbers::pi);
    case ActivationKind::GeluTanh: {
      const double t = gelu_tanh_of(kept);
      return (1 + t + kept * (1 - t * t) * kGeluFactor * (1 + 3 * kGeluCubic * kept * kept)) / 2;
    }
    case ActivationKind::Silu: return sigmoid(kept) * (1 + kept * sigmoid(-kept));
    case ActivationKind::LeakyRelu: return kept > 0 ? 1 : op.slope;
    case ActivationKind::HardSwish:
      if (kept <= -3) return 0;
      return kept < 3 ? kept / 3 + 0.5 : 1;
    default: return kept > op.low && kept < op.high ? op.slope : 0;
  }
}

}  // namespace

void run(const Activation& op, const KernelSpec& spec, const KernelArgs& args) {
  const int64_t count = args.samples * element_count(spec.input);
  for (int64_t i = 0; i < count; ++i) {
    if (spec.pass == Pass::BackwardData) {
      args[Role::InputGradient][i] =
          static_cast<float>(args[Role::OutputGradient][i] * slope(op, args[op.slope_source()][i]));
    } else {
      args[Role::Output][i] = static_cast<float>(activate(op, args[Role::Input][i]));
    }
  }
}

void run(const Dropout& op, const KernelSpec& spec, const KernelArgs& args) {
  const bool backward = spec.pass == Pass::BackwardData;
  const float* source = args[backward ? Role::OutputGradient : Role::Input];
  float* destination = args[backward ? Role::InputGradient : Role::Output];
  const int64_t width = element_count(spec.input);
  for (int64_t i = 0; i < args.samples * width; ++i) {
    const bool kept = args.key.with(args.first_position + i / width).bits32(i % width) >= op.threshold();
    destination[i] = kept ? static_cast<float>(source[i] * op.gain()) : 0;
  }
}

}  // namespace convoy::reference
