#include "graph/ops/linear.h"

#include <fmt/core.h>

#include "base/error.h"

namespace convoy {
namespace {

std::vector<ParameterSpec> weight_and_bias(const Shape& weight, bool bias) {
  const int64_t fan_in = element_count(weight) / weight[0];
  std::vector<ParameterSpec> parameters{{Role::Weight, weight, fan_in}};
  if (bias) parameters.push_back({Role::Bias, {weight[0]}, fan_in});
  return parameters;
}

Signature linear_signature(Pass pass, bool bias) {
  if (pass == Pass::BackwardData) return {{Role::OutputGradient, Role::Weight}, {Role::InputGradient}};
  if (pass == Pass::BackwardWeights) {
    Signature signature{{Role::OutputGradient, Role::Input}, {Role::WeightGradient}};
    if (bias) signature.writes.push_back(Role::BiasGradient);
    return signature;
  }
  Signature signature{{Role::Input, Role::Weight}, {Role::Output}};
  if (bias) signature.reads.push_back(Role::Bias);
  return signature;
}

}  // namespace

std::string Dense::describe() const { return bias ? "dense" : "dense, no bias"; }

Shape Dense::output_shape(const Shape& input) const {
  if (outputs < 1) throw Error("it needs 1 or more outputs", "only the last dense layer may leave `outputs` out");
  if (input.size() != 1) {
    throw Error(fmt::format("it needs a row of numbers, but its input is the image {}", shape_text(input)),
                "put `layer { flatten {} }` before it");
  }
  return {outputs};
}

std::vector<ParameterSpec> Dense::parameters(const Shape& input) const {
  return weight_and_bias({outputs, input[0]}, bias);
}

int64_t Dense::multiply_adds(const Shape& input) const { return element_count({outputs, input[0]}); }

Signature Dense::signature(Pass pass) const { return linear_signature(pass, bias); }

std::string Conv::describe() const { return fmt::format("conv {}{}", window.describe(), bias ? "" : ", no bias"); }

Shape Conv::output_shape(const Shape& input) const {
  if (channels < 1) throw Error("it needs 1 or more channels");
  return window.slide_over(input, channels);
}

std::vector<ParameterSpec> Conv::parameters(const Shape& input) const {
  return weight_and_bias({channels, input[0], window.kernel[0], window.kernel[1]}, bias);
}

int64_t Conv::multiply_adds(const Shape& input) const {
  return element_count({element_count(output_shape(input)), input[0], window.area()});
}

Signature Conv::signature(Pass pass) const { return linear_signature(pass, bias); }

}  // namespace convoy
