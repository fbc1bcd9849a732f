// Sums, products and powers, with NumPy's broadcasting.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "onnx/import/rules/rules.h"

namespace convoy::onnx_import {
namespace {

using Operands = std::span<const double>;

const Shape& shape_of(const Value& value) {
  const auto* flow = std::get_if<TensorView>(&value);
  return flow != nullptr ? flow->shape : std::get<Array>(value).shape;
}

/// Reshapes the flow to the rank of `result`. Throws if broadcasting would move the batch axis or mix samples.
TensorView aligned(const NodeContext& step, const TensorView& flow, const Shape& result) {
  if (flow.rank() != result.size() || (!result.empty() && flow.shape[0] != result[0])) step.require_single_sample();
  return reshaped(step.draft(), flow, with_rank(flow.shape, result.size()));
}

/// Whether a single number is a fixed scalar, and not the bias of a lone output or a learned weight such as PReLU's.
bool is_setting(const NodeContext& step, const Op& join, const TensorView& flow, const Array& array) {
  if (array.size() != 1) return false;
  if (array.shape.empty() || array.name.empty()) return true;
  const DraftLayer& layer = step.draft()[flow.value];
  const bool is_bias = std::holds_alternative<Add>(join) && layer.output[0] == 1 && layer.tensors.size() == 1;
  return !is_bias && step.node().op != "PRelu";
}

Value operand(const NodeContext& step, size_t input) {
  // Skips an Expand that broadcasting makes unnecessary, as in x * gate.expand_as(x).
  const std::optional<NodeContext> repeat = step.input_count() == 2 ? step.maker(input, "Expand") : std::nullopt;
  if (repeat && !repeat->is_constant(0) && !step.maker(1 - input, "Expand") && step.shape(0) == step.shape(1))
    return repeat->flow(0);
  Value value = step.is_constant(input) ? Value(step.weights(input)) : Value(step.flow(input));
  if (input == 0 || !step.has("axis")) return value;
  // Before opset 7, an attribute says where the second input's axes lie among the first's.
  const size_t rank = step.shape(0).size();
  Shape shape = shape_of(value);
  shape.resize(std::max(shape.size(), rank - NodeContext::axis(step.integer("axis", 0), rank)), 1);
  if (const auto* array = std::get_if<Array>(&value)) return array->reshaped(shape);
  return reshaped(step.draft(), std::get<TensorView>(value), shape);
}

Value negated(const NodeContext& step, const Value& value) {
  if (const auto* flow = std::get_if<TensorView>(&value)) return scaled(step, *flow, -1);
  return mapped(step, std::get<Array>(value), [](double x) { return -x; });
}

Value raised(const NodeContext& step, const Value& value, double exponent) {
  if (const auto* array = std::get_if<Array>(&value))
    return mapped(step, *array, [&](double x) { return std::pow(x, exponent); });
  if (exponent == 1) return value;
  if (exponent == 2 || exponent == 3) return joined(step, Multiply{}, value, raised(step, value, exponent - 1));
  const TensorView& flow = std::get<TensorView>(value);
  return flow.of(step.draft().add_stub({Stub::Kind::Power, exponent, &step.node()}, flow.value));
}

/// Whether the node was dealt with as arithmetic on constants, or as the end of a layer norm.
bool settled_early(const NodeContext& step, double (*function)(double, double)) {
  if (step.input_count() != 2) throw Error("it needs two inputs");
  if (step.all_constant()) {
    if (step.has("axis")) throw Error("the old kind of broadcasting, between constants");
    fold(step, [&](Operands x) { return function(x[0], x[1]); });
    return true;
  }
  const std::optional<TensorView> norm = spelt_out_layer_norm(step);
  if (norm) step.give(*norm);
  return norm.has_value();
}

void convert_add(const NodeContext& step) {
  if (settled_early(step, [](double x, double y) { return x + y; })) return;
  step.give(joined(step, Add{}, operand(step, 0), operand(step, 1)));
}

void convert_sub(const NodeContext& step) {
  if (settled_early(step, [](double x, double y) { return x - y; })) return;
  step.give(joined(step, Add{}, operand(step, 0), negated(step, operand(step, 1))));
}

void convert_mul(const NodeContext& step) {
  if (settled_early(step, [](double x, double y) { return x * y; })) return;
  step.give(joined(step, Multiply{}, operand(step, 0), operand(step, 1)));
}

void convert_div(const NodeContext& step) {
  if (settled_early(step, [](double x, double y) { return x / y; })) return;
  if (const std::optional<TensorView> mean = masked_mean(step)) return step.give(*mean);
  step.give(joined(step, Multiply{}, operand(step, 0), raised(step, operand(step, 1), -1)));
}

void convert_pow(const NodeContext& step) {
  if (settled_early(step, [](double x, double y) { return std::pow(x, y); })) return;
  const TensorView& base = step.flow(0);
  step.give(raised(step, aligned(step, base, broadcast(base.shape, step.shape(1))), step.number("the exponent", 1, 1)));
}

void convert_sum(const NodeContext& step) {
  if (step.all_constant()) return fold(step, [](Operands x) { return std::accumulate(x.begin(), x.end(), 0.0); });
  size_t first = 0;
  while (step.is_constant(first)) ++first;
  TensorView sum = step.flow(first);
  for (size_t input = 0; input < step.input_count(); ++input) {
    if (input != first) sum = joined(step, Add{}, sum, operand(step, input));
  }
  step.give(sum);
}

template <bool IsMax>
void convert_extreme(const NodeContext& step) {
  if (step.all_constant())
    return fold(step, [](Operands x) { return IsMax ? std::ranges::max(x) : std::ranges::min(x); });
  const size_t data = step.is_constant(0) ? 1 : 0;
  const std::optional<double> bound = step.input_count() == 2 ? step.scalar(1 - data) : std::nullopt;
  if (!bound) throw Error("other than with one fixed number");
  constexpr double kNoBound = std::numeric_limits<double>::infinity();
  const TensorView input = aligned(step, step.flow(data), broadcast(step.shape(0), step.shape(1)));
  step.give(IsMax ? clipped(step, input, *bound, kNoBound) : clipped(step, input, -kNoBound, *bound));
}

void convert_neg(const NodeContext& step) {
  if (step.is_constant(0)) return fold(step, [](Operands x) { return -x[0]; });
  step.give(negated(step, step.flow(0)));
}

TensorView error_function(const NodeContext& step) {
  const TensorView& input = step.flow(0);
  return input.of(step.draft().add_stub({Stub::Kind::Erf, 0, &step.node()}, input.value));
}

}  // namespace

Array mapped(const NodeContext& step, const Array& array, FunctionRef<double(double)> function) {
  step.budget().spend(16 * array.size());
  std::vector<double> values(array.size());
  for (int64_t i = 0; i < array.size(); ++i) values[i] = function(array.at(i));
  return array_of(array.shape, values, false);
}

TensorView constant_layer(const NodeContext& step, const Array& array, const TensorView& partner, const Shape& stored) {
  if (!array.shape.empty() && array.shape[0] != 1) step.require_single_sample();
  // What comes before the first weights is the scaling of the input, which training must leave alone.
  const bool trained = !array.name.empty() && step.draft()[partner.value].follows_weights;
  const Constant op{.shape = stored, .trained = trained};
  const Array weight = transposed(array, partner.order, step.budget());
  return {step.draft().add(op, {}, {{Role::Weight, weight}}), array.shape, partner.order};
}

TensorView joined(const NodeContext& step, const Op& join, const Value& left, const Value& right) {
  const Shape result = broadcast(shape_of(left), shape_of(right));
  const bool right_leads =
      std::holds_alternative<Array>(left) || (std::holds_alternative<TensorView>(right) &&
                                              std::get<TensorView>(right).size() > std::get<TensorView>(left).size());
  TensorView leader = aligned(step, std::get<TensorView>(right_leads ? right : left), result);
  const Value& second = right_leads ? left : right;
  const auto* array = std::get_if<Array>(&second);
  if (array != nullptr && is_setting(step, join, leader, *array))
    return std::holds_alternative<Add>(join) ? scaled(step, leader, 1, array->at(0))
                                             : scaled(step, leader, array->at(0));

  DraftGraph& draft = step.draft();
  const Shape other_shape = with_rank(shape_of(second), result.size());
  std::optional<Shape> stored = leader.shape == result ? shape_beside(draft, leader, other_shape) : std::nullopt;
  if (!stored) {
    const Axes axes = layer_axes(draft, leader, result);
    leader = arranged(draft, leader, axes);
    stored = with_rank(sizes_along(other_shape, axes), 1);
  }
  const TensorView other =
      array != nullptr ? constant_layer(step, array->reshaped(other_shape), leader, *stored)
                       : arranged(draft, aligned(step, std::get<TensorView>(second), result), leader.order, *stored);
  return {draft.add(join, {leader.value, other.value}), result, leader.order};
}

std::vector<Rule> arithmetic_rules() {
  return {
      {"Add", "axis broadcast", convert_add},
      {"Sub", "axis broadcast", convert_sub},
      {"Mul", "axis broadcast", convert_mul},
      {"Div", "axis broadcast", convert_div},
      {"Pow", "", convert_pow},
      {"Sum", "", convert_sum},
      {"Max", "", convert_extreme<true>},
      {"Min", "", convert_extreme<false>},
      {"Neg", "", convert_neg},
      {"Sqrt", "", [](const NodeContext& step) { step.give(raised(step, operand(step, 0), 0.5)); }},
      {"Reciprocal", "", [](const NodeContext& step) { step.give(raised(step, operand(step, 0), -1)); }},
      {"Erf", "", [](const NodeContext& step) { step.give(error_function(step)); }},
      // ONNX has no such op, but tf2onnx writes it in a GELU.
      {"Erfc", "", [](const NodeContext& step) { step.give(scaled(step, error_function(step), -1, 1)); }},
  };
}

}  // namespace convoy::onnx_import
