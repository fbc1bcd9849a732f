#include "graph/ops/normalizing.h"

#include <fmt/format.h>

#include "base/error.h"

namespace convoy {
namespace {

void check_epsilon(double epsilon) {
  // Kernels add it to a float, and flush denormals.
  if (epsilon >= 1e-30 && epsilon <= 1) return;
  throw Error("its epsilon must be from 1e-30 to 1");
}

std::vector<ParameterSpec> scale_and_shift(const Shape& input) {
  return {{Role::Weight, {input[0]}, Draw::Constant, 1}, {Role::Bias, {input[0]}}};
}

}  // namespace

Shape BatchNorm::output_shape(const Shape& input) const {
  check_epsilon(epsilon);
  if (momentum >= 0 && momentum <= 1) return input;
  throw Error("its momentum must be from 0 to 1");
}

std::vector<ParameterSpec> BatchNorm::parameters(const Shape& input) {
  std::vector<ParameterSpec> parameters = scale_and_shift(input);
  parameters.push_back({Role::RunningMean, {input[0]}, Draw::Constant, 0, false});
  parameters.push_back({Role::RunningVariance, {input[0]}, Draw::Constant, 1, false});
  return parameters;
}

Signature BatchNorm::signature(Pass pass) const {
  using enum Role;
  if (frozen && pass == Pass::BackwardData) return {{OutputGradient, Weight, RunningVariance}, {InputGradient}, true};
  switch (frozen ? Pass::Inference : pass) {
    case Pass::Sums: return {{Input}, {Statistics}};
    case Pass::Forward: return {{Input, Statistics, Weight, Bias}, {Output}, true};
    case Pass::BackwardSums: return {{OutputGradient, Input, Statistics}, {GradientStatistics}};
    case Pass::BackwardWeights: return {{GradientStatistics}, {WeightGradient, BiasGradient}};
    case Pass::BackwardData:
      return {{OutputGradient, Input, Statistics, GradientStatistics, Weight}, {InputGradient}, true};
    default: return {{Input, Weight, Bias, RunningMean, RunningVariance}, {Output}, true};
  }
}

Shape SampleNorm::output_shape(const Shape& input) const {
  check_epsilon(epsilon);
  return input;
}

std::vector<ParameterSpec> SampleNorm::parameters(const Shape& input) const {
  std::vector<ParameterSpec> parameters = scale_and_shift(input);
  parameters.resize(has_bias() ? 2 : affine ? 1 : 0);
  return parameters;
}

Signature SampleNorm::signature(Pass pass) const {
  using enum Role;
  if (pass == Pass::BackwardWeights)
    return {{OutputGradient, Input},
            is_centred ? std::vector{WeightGradient, BiasGradient} : std::vector{WeightGradient}};
  const bool backward = pass == Pass::BackwardData;
  Signature signature = backward ? Signature{{OutputGradient, Input}, {InputGradient}} : Signature{{Input}, {Output}};
  if (affine) signature.reads.push_back(Weight);
  if (has_bias() && !backward) signature.reads.push_back(Bias);
  return signature;
}

std::string GroupNorm::describe() const { return fmt::format("group_norm {}", groups); }

Shape GroupNorm::output_shape(const Shape& input) const {
  if (groups >= 1 && input[0] % groups == 0) return SampleNorm::output_shape(input);
  throw Error(fmt::format("its groups must divide the {} channels of its input", input[0]));
}

Signature Softmax::signature(Pass pass) {
  if (pass == Pass::BackwardData) return {{Role::OutputGradient, Role::Output}, {Role::InputGradient}, true};
  return {{Role::Input}, {Role::Output}, true};
}

}  // namespace convoy
