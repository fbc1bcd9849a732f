#include "graph/ops/linear.h"

#include <fmt/format.h>

#include <cmath>

#include "base/error.h"

namespace convoy {
namespace {

/// The initial values are distributed as PyTorch's are by default.
std::vector<ParameterSpec> weight_and_bias(const Shape& weight, bool bias) {
  const int64_t fan_in = element_count(weight) / weight[0];
  const double bound = 1 / std::sqrt(static_cast<double>(fan_in));
  std::vector<ParameterSpec> parameters{{Role::Weight, weight, Draw::Uniform, bound}};
  if (bias) parameters.push_back({Role::Bias, {weight[0]}, Draw::Uniform, bound});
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

std::string Conv::describe() const {
  return fmt::format("conv {}{}{}", window.describe(), groups == 1 ? "" : fmt::format(", {} groups", groups),
                     bias ? "" : ", no bias");
}

Shape Conv::output_shape(const Shape& input) const {
  if (channels < 1) throw Error("it needs 1 or more channels");
  ensure(window.form != WindowForm::Whole && !window.ceil_mode, "a convolution's window is not that of a pool");
  Shape output = window.slide_over(input, channels);
  if (groups >= 1 && channels % groups == 0 && input[0] % groups == 0) return output;
  throw Error(fmt::format("its groups must divide both its {} channels and its input's {}", channels, input[0]));
}

std::vector<ParameterSpec> Conv::parameters(const Shape& input) const {
  Shape weight{channels, input[0] / groups, window.kernel[0], window.kernel[1]};
  if (window.form == WindowForm::Line) weight.erase(weight.begin() + 2);
  std::vector<ParameterSpec> parameters = weight_and_bias(weight, bias);
  if (he_init)
    parameters[0] = {Role::Weight, weight, Draw::Normal, std::sqrt(2 / static_cast<double>(channels * window.area()))};
  return parameters;
}

int64_t Conv::multiply_adds(const Shape& input) const {
  return element_count({element_count(output_shape(input)), input[0] / groups, window.area()});
}

Signature Conv::signature(Pass pass) const { return linear_signature(pass, bias); }

}  // namespace convoy
