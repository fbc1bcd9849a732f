#include <cmath>
#include <numbers>

#include "device/reference/kernels.h"

namespace convoy::reference {
namespace {

double normal_cdf(double x) { return 0.5 * std::erfc(-x / std::numbers::sqrt2); }

double activate(ActivationKind kind, double x) {
  switch (kind) {
    case ActivationKind::Relu: return x < 0 ? 0 : x;
    case ActivationKind::Elu: return x < 0 ? std::expm1(x) : x;
    case ActivationKind::Tanh: return std::tanh(x);
    case ActivationKind::Sigmoid: return 1 / (1 + std::exp(-x));
    default: return x * normal_cdf(x);
  }
}

/// `kept` is the value of the op's slope_source().
double slope(ActivationKind kind, double kept) {
  switch (kind) {
    case ActivationKind::Relu: return kept > 0 ? 1 : 0;
    case ActivationKind::Elu: return kept > 0 ? 1 : kept + 1;
    case ActivationKind::Tanh: return 1 - kept * kept;
    case ActivationKind::Sigmoid: return kept * (1 - kept);
    default: return normal_cdf(kept) + kept * std::exp(-kept * kept / 2) / std::sqrt(2 * std::numbers::pi);
  }
}

}  // namespace

void run(const Activation& op, const KernelSpec& spec, const KernelArgs& args) {
  const int64_t count = args.samples * element_count(spec.input);
  for (int64_t i = 0; i < count; ++i) {
    if (spec.pass == Pass::BackwardData) {
      args[Role::InputGradient][i] =
          static_cast<float>(args[Role::OutputGradient][i] * slope(op.kind, args[op.slope_source()][i]));
    } else {
      args[Role::Output][i] = static_cast<float>(activate(op.kind, args[Role::Input][i]));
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

void run(const Flatten& /*op*/, const KernelSpec& spec, const KernelArgs& args) {
  const int64_t width = element_count(spec.input);
  const int64_t channels = spec.input[0];
  const int64_t pixels = width / channels;
  for (int64_t flat = 0; flat < args.samples * width; ++flat) {
    const int64_t image = flat / width * width + flat % pixels * channels + flat % width / pixels;
    if (spec.pass == Pass::BackwardData) {
      args[Role::InputGradient][image] = args[Role::OutputGradient][flat];
    } else {
      args[Role::Output][flat] = args[Role::Input][image];
    }
  }
}

}  // namespace convoy::reference
