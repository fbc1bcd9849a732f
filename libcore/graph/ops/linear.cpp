#include "graph/ops/linear.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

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

// The rules that convolutions of any number of axes share.

template <typename AnyConv>
std::string conv_text(const char* name, const AnyConv& op, const std::string& more = "") {
  return fmt::format("{} {}{}{}{}", name, op.window.describe(), more,
                     op.groups == 1 ? "" : fmt::format(", {} groups", op.groups), op.bias ? "" : ", no bias");
}

template <typename AnyConv>
void check_channels(const AnyConv& op, const Shape& input) {
  if (op.channels < 1) throw Error("it needs 1 or more channels");
  if (op.groups >= 1 && op.channels % op.groups == 0 && input[0] % op.groups == 0) return;
  throw Error(fmt::format("its groups must divide both its {} channels and its input's {}", op.channels, input[0]));
}

template <typename AnyConv>
std::vector<ParameterSpec> conv_parameters(const AnyConv& op, const Shape& input) {
  Shape weight{op.channels, input[0] / op.groups};
  weight.insert(weight.end(), op.window.kernel.end() - op.window.axes(), op.window.kernel.end());
  std::vector<ParameterSpec> parameters = weight_and_bias(weight, op.bias);
  if (op.he_init) {
    const double fan_out = static_cast<double>(op.channels) * static_cast<double>(op.window.area());
    parameters[0] = {Role::Weight, weight, Draw::Normal, std::sqrt(2 / fan_out)};
  }
  return parameters;
}

template <typename AnyConv>
int64_t conv_multiply_adds(const AnyConv& op, const Shape& input) {
  return element_count({element_count(op.output_shape(input)), input[0] / op.groups, op.window.area()});
}

template <typename Transposed>
std::string transposed_text(const char* name, const Transposed& op) {
  const auto& more = op.output_padding;
  if (more == decltype(op.output_padding){}) return conv_text(name, op);
  return conv_text(name, op, fmt::format(" output pad {}", fmt::join(more.end() - op.window.axes(), more.end(), "x")));
}

/// The size of a transposed convolution's output along one axis.
int64_t transposed_size(const Window& window, size_t axis, int64_t size, int64_t output_padding) {
  window.places(axis, size);  // checks the settings
  const int64_t cut = window.padding_after()[axis];
  if (output_padding < 0 || output_padding >= window.stride[axis] + cut)
    throw Error("its output_padding must be 0 or more, and less than its stride plus its padding");
  const int64_t spread = element_count({size - 1, window.stride[axis]}) + window.reach(axis);
  const int64_t output = spread - window.padding[axis] - cut + output_padding;
  if (output < 1) throw Error("its padding cuts off all of its output", "use less padding");
  return output;
}

template <typename Adjoint, typename Transposed>
Adjoint adjoint_of(const Transposed& op, const Shape& input) {
  // Less than a stride of output padding is left over by the adjoint's last window. The rest replaces padding.
  auto after = op.window.padding_after();
  for (size_t axis = 0; axis < after.size(); ++axis)
    after[axis] -= std::max<int64_t>(0, op.output_padding[axis] - op.window.stride[axis] + 1);
  Adjoint conv{.channels = input[0], .window = op.window, .bias = false, .groups = op.groups};
  conv.window.end_padding = after;
  return conv;
}

template <typename Transposed>
std::vector<ParameterSpec> transposed_parameters(const Transposed& op, const Shape& input) {
  std::vector<ParameterSpec> parameters = op.adjoint(input).parameters(op.output_shape(input));
  if (op.bias) parameters.push_back({Role::Bias, {op.channels}, Draw::Uniform, parameters[0].scale});
  return parameters;
}

}  // namespace

std::string Dense::describe() const { return bias ? "dense" : "dense, no bias"; }

Shape Dense::output_shape(const Shape& input) const {
  if (outputs < 1) throw Error("it needs 1 or more outputs", "only the last dense layer may leave `outputs` out");
  check_init_std(init_std);
  if (input.size() == 2) return {outputs, input[1]};
  if (input.size() != 1) {
    throw Error(fmt::format("it needs a row of numbers, but its input is the image {}", shape_text(input)),
                "put `layer { flatten {} }` before it");
  }
  return {outputs};
}

std::vector<ParameterSpec> Dense::parameters(const Shape& input) const {
  std::vector<ParameterSpec> parameters = weight_and_bias({outputs, input[0]}, bias);
  for (ParameterSpec& spec : parameters) {
    if (init_std > 0)
      spec = spec.role == Role::Weight ? ParameterSpec{spec.role, spec.shape, Draw::Normal, init_std}
                                       : ParameterSpec{spec.role, spec.shape};
  }
  return parameters;
}

int64_t Dense::multiply_adds(const Shape& input) const { return element_count({outputs, element_count(input)}); }

Signature Dense::signature(Pass pass) const { return linear_signature(pass, bias); }

std::string Conv::describe() const { return conv_text("conv", *this); }

Shape Conv::output_shape(const Shape& input) const {
  ensure(window.form != WindowForm::Whole && !window.ceil_mode, "a convolution's window is not that of a pool");
  Shape output = window.slide_over(input, channels);
  check_channels(*this, input);
  return output;
}

std::vector<ParameterSpec> Conv::parameters(const Shape& input) const { return conv_parameters(*this, input); }
int64_t Conv::multiply_adds(const Shape& input) const { return conv_multiply_adds(*this, input); }
Signature Conv::signature(Pass pass) const { return linear_signature(pass, bias); }

std::string Conv3d::describe() const { return conv_text("conv3d", *this); }

Shape Conv3d::output_shape(const Shape& input) const {
  Shape output = window.slide_over(input, channels);
  check_channels(*this, input);
  return output;
}

std::vector<ParameterSpec> Conv3d::parameters(const Shape& input) const { return conv_parameters(*this, input); }
int64_t Conv3d::multiply_adds(const Shape& input) const { return conv_multiply_adds(*this, input); }
Signature Conv3d::signature(Pass pass) const { return linear_signature(pass, bias); }

std::string ConvTranspose::describe() const { return transposed_text("conv_transpose", *this); }

Shape ConvTranspose::output_shape(const Shape& input) const {
  window.check_axes(input);
  check_channels(*this, input);
  Shape output{channels};
  for (size_t axis = 2 - window.axes(); axis < 2; ++axis)
    output.push_back(transposed_size(window, axis, as_image(input)[axis + 1], output_padding[axis]));
  return output;
}

std::vector<ParameterSpec> ConvTranspose::parameters(const Shape& input) const {
  return transposed_parameters(*this, input);
}

int64_t ConvTranspose::multiply_adds(const Shape& input) const {
  return adjoint(input).multiply_adds(output_shape(input));
}

Signature ConvTranspose::signature(Pass pass) const { return linear_signature(pass, bias); }
Conv ConvTranspose::adjoint(const Shape& input) const { return adjoint_of<Conv>(*this, input); }

std::string ConvTranspose3d::describe() const { return transposed_text("conv_transpose3d", *this); }

Shape ConvTranspose3d::output_shape(const Shape& input) const {
  check_is_volume(input);
  check_channels(*this, input);
  Shape output{channels};
  for (size_t axis = 0; axis < 3; ++axis)
    output.push_back(transposed_size(window.along(axis), 1, input[axis + 1], output_padding[axis]));
  return output;
}

std::vector<ParameterSpec> ConvTranspose3d::parameters(const Shape& input) const {
  return transposed_parameters(*this, input);
}

int64_t ConvTranspose3d::multiply_adds(const Shape& input) const {
  return adjoint(input).multiply_adds(output_shape(input));
}

Signature ConvTranspose3d::signature(Pass pass) const { return linear_signature(pass, bias); }
Conv3d ConvTranspose3d::adjoint(const Shape& input) const { return adjoint_of<Conv3d>(*this, input); }

}  // namespace convoy
