// The ops that apply one function to each value.

#include <fmt/format.h>

#include <limits>

#include "base/text.h"
#include "onnx.pb.h"
#include "onnx/import/rules/rules.h"

namespace convoy::onnx_import {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <ActivationKind Kind>
void activate(const NodeContext& step) {
  step.give(activated(step, step.flow(0), {.kind = Kind}));
}

void activate_with_alpha(const NodeContext& step, ActivationKind kind, double usual) {
  const auto alpha = static_cast<float>(step.number("alpha", usual));
  if (alpha < 0) throw Error("a negative alpha");
  step.give(activated(step, step.flow(0), {.kind = kind, .slope = alpha}));
}

void convert_selu(const NodeContext& step) {
  const auto alpha = static_cast<float>(step.number("alpha", 1.67326319217681884765625));
  const double gain = step.number("gamma", 1.05070102214813232421875);
  step.give(scaled(step, activated(step, step.flow(0), {.kind = ActivationKind::Elu, .slope = alpha}), gain));
}

void convert_gelu(const NodeContext& step) {
  const std::string form = step.text("approximate", "none");
  if (form != "none" && form != "tanh") throw Error("approximate = " + in_quotes(form));
  step.give(activated(step, step.flow(0), {.kind = form == "none" ? ActivationKind::Gelu : ActivationKind::GeluTanh}));
}

void convert_swish(const NodeContext& step) {
  if (step.number("alpha", 1) != 1) throw Error("an alpha other than 1");
  activate<ActivationKind::Silu>(step);
}

void convert_hard_sigmoid(const NodeContext& step) {
  Activation ramp = Activation::usual(ActivationKind::HardSigmoid);
  ramp.slope = static_cast<float>(step.number("alpha", 0.2));
  ramp.offset = static_cast<float>(step.number("beta", 0.5));
  step.give(activated(step, step.flow(0), ramp));
}

/// Clips a flow or a constant. Exporters also clip sizes, as in working out the padding that keeps an image's size.
void give_clipped(const NodeContext& step, double low, double high) {
  if (!step.is_constant(0)) return step.give(clipped(step, step.flow(0), low, high));
  const auto clamp = [&](std::span<const double> x) { return std::clamp(x[0], low, high); };
  fold(step, clamp, 1);
}

void convert_clip(const NodeContext& step) {
  const double high = step.number("max", 2, kInfinity);
  give_clipped(step, std::min(high, step.number("min", 1, -kInfinity)), high);
}

void convert_prelu(const NodeContext& step) {
  const TensorView& input = step.flow(0);
  Array slopes = step.weights(1);
  if (step.opset() < 7 && slopes.shape.size() == 1 && input.rank() > 2) slopes.shape.resize(input.rank() - 1, 1);
  const TensorView below = joined(step, Multiply{}, clipped(step, input, -kInfinity, 0), slopes);
  step.give(joined(step, Add{}, clipped(step, input, 0, kInfinity), below));
}

void convert_dropout(const NodeContext& step) {
  const bool only_passes_on = step.opset() >= 12 && !step.has_input(1) && step.number("training_mode", 2, 0) == 0;
  const double rate = only_passes_on ? 0 : as_written(step.number("ratio", 1, 0.5));
  const TensorView& input = step.flow(0);
  step.give(rate == 0 ? input : input.of(step.draft().add(Dropout{.rate = rate}, {input.value})));
  step.give(Unusable{"it reads a dropout's mask"}, 1);
}

/// PyTorch stores equal tensors once, and gives the others their names by Identity nodes.
void convert_identity(const NodeContext& step) {
  Value value = step.value(0);
  const std::string& name = step.node().outputs[0];
  auto* array = std::get_if<Array>(&value);
  if (array != nullptr && !array->name.empty() && name.find_first_of(".:") != std::string::npos) array->name = name;
  step.give(std::move(value));
}

/// Everything is computed in float32, so a cast between floating-point types does nothing.
void cast(const NodeContext& step, bool to_floating, bool to_boolean) {
  if (!step.is_constant(0)) {
    const TensorView& flow = step.flow(0);
    if (to_floating) return step.give(flow);
    if (to_boolean) return step.give_integers(zero_test(step, flow, false));
    if (step.is_integer(0)) return step.give_integers(flow);
    return step.give_integers(flow.of(step.draft().add_stub({Stub::Kind::Truncation, 0, &step.node()}, flow.value)));
  }
  Array array = step.constant(0);
  if (to_boolean) return fold(step, [](std::span<const double> x) { return x[0] != 0 ? 1.0 : 0.0; });
  if (!to_floating && !array.is_integer) return fold(step, [](std::span<const double> x) { return x[0]; });
  array.is_integer = !to_floating;
  step.give(std::move(array));
}

void convert_cast(const NodeContext& step) {
  using Types = onnx::Tensor;
  const int64_t type = step.integer("to", 0);
  if (type == Types::BFLOAT16) throw Error("rounding to bfloat16");
  const bool is_floating = type == Types::FLOAT || type == Types::FLOAT16 || type == Types::DOUBLE;
  const bool is_wide_integer = type == Types::INT64 || type == Types::INT32;
  if (!is_floating && !is_wide_integer && type != Types::BOOL)
    throw Error(fmt::format("integer types, or others that are not floats (type {})", type));
  cast(step, is_floating, type == Types::BOOL);
}

void convert_cast_like(const NodeContext& step) {
  if (step.is_integer(1)) {
    // The type may be a boolean or an integer, and 0 and 1 are the same in both.
    if (step.scalar(0) == 0.0 || step.scalar(0) == 1.0) return cast(step, false, false);
    throw Error("integer types");
  }
  if (step.is_constant(1) && step.constant(1).stored_as == DType::BF16) throw Error("rounding to bfloat16");
  cast(step, true, false);
}

}  // namespace

double as_written(double single) {
  return parse_number(fmt::format("{}", static_cast<float>(single))).value_or(single);
}

TensorView activated(const NodeContext& step, const TensorView& flow, const Activation& activation) {
  return flow.of(step.draft().add(activation, {flow.value}));
}

TensorView scaled(const NodeContext& step, const TensorView& flow, double slope, double offset) {
  if (slope == 1 && offset == 0) return flow;
  return activated(
      step, flow,
      {.kind = ActivationKind::Scale, .slope = static_cast<float>(slope), .offset = static_cast<float>(offset)});
}

TensorView clipped(const NodeContext& step, const TensorView& flow, double low, double high) {
  // Files write the largest float for "no bound".
  constexpr double kLargest = std::numeric_limits<float>::max();
  Activation clip{.kind = ActivationKind::Clip};
  if (low > -kLargest) clip.low = static_cast<float>(low);
  if (high < kLargest) clip.high = static_cast<float>(high);
  return activated(step, flow, low == 0 && high >= kLargest ? Activation{.kind = ActivationKind::Relu} : clip);
}

std::vector<Rule> activation_rules() {
  using enum ActivationKind;
  return {
      {"Relu", "", [](const NodeContext& step) { give_clipped(step, 0, kInfinity); }},
      {"Tanh", "", activate<Tanh>},
      {"Sigmoid", "", activate<Sigmoid>},
      {"HardSwish", "", activate<HardSwish>},
      {"Elu", "alpha", [](const NodeContext& step) { activate_with_alpha(step, Elu, 1); }},
      {"LeakyRelu", "alpha", [](const NodeContext& step) { activate_with_alpha(step, LeakyRelu, 0.01); }},
      {"Selu", "alpha gamma", convert_selu},
      {"Gelu", "approximate", convert_gelu},
      {"Swish", "alpha", convert_swish},
      {"HardSigmoid", "alpha beta", convert_hard_sigmoid},
      {"Clip", "min max", convert_clip},
      {"PRelu", "", convert_prelu},
      {"Dropout", "ratio seed is_test", convert_dropout},
      {"Identity", "", convert_identity},
      {"Cast", "to saturate round_mode", convert_cast},
      {"CastLike", "saturate round_mode", convert_cast_like},
  };
}

}  // namespace convoy::onnx_import
