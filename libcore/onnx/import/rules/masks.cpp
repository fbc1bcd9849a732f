// Comparisons, and the ops on their results. A boolean is a float that is 0 or 1.

#include <algorithm>

#include "onnx/import/rules/rules.h"

namespace convoy::onnx_import {
namespace {

/// Stands for an infinite number that is multiplied by 0 or 1. It is finite in bfloat16 too.
constexpr double kNearlyInfinite = 1e38;

/// Returns false unless all of the node's inputs are constants.
bool folds_as(const NodeContext& step, size_t inputs, FunctionRef<double(std::span<const double>)> function) {
  if (step.input_count() != inputs) throw Error("it has a wrong number of inputs");
  if (step.all_constant()) fold(step, function);
  return step.all_constant();
}

/// The node's first input minus its second, times `sign`. One of the two must be a single number.
TensorView signed_difference(const NodeContext& step, double sign) {
  const size_t data = step.is_constant(0) ? 1 : 0;
  const std::optional<double> number = step.scalar(1 - data);
  if (!number || step.shape(1 - data).size() > step.shape(data).size()) throw Error("other than with one fixed number");
  if (data == 1) sign = -sign;
  return scaled(step, step.flow(data), sign, *number == 0 ? 0 : -sign * *number);
}

void convert_equal(const NodeContext& step) {
  if (folds_as(step, 2, [](std::span<const double> x) { return x[0] == x[1] ? 1.0 : 0.0; })) return;
  step.give_integers(zero_test(step, signed_difference(step, step.is_constant(0) ? -1 : 1), true));
}

/// Whether the first input is greater than the second, if `Sign` is 1, or less, if it is -1; or else the opposite.
template <int Sign, bool IsOpposite>
void convert_comparison(const NodeContext& step) {
  const auto compare = [](std::span<const double> x) { return (Sign * x[0] > Sign * x[1]) != IsOpposite ? 1.0 : 0.0; };
  if (folds_as(step, 2, compare)) return;
  const TensorView difference = signed_difference(step, Sign);
  const ValueId excess = step.draft().move(Activation{.kind = ActivationKind::Relu}, difference.value);
  step.give_integers(zero_test(step, difference.of(excess), IsOpposite));
}

void convert_not(const NodeContext& step) {
  if (folds_as(step, 1, [](std::span<const double> x) { return x[0] == 0 ? 1.0 : 0.0; })) return;
  step.give_integers(zero_test(step, step.flow(0), true));
}

Value choice(const NodeContext& step, size_t input) {
  if (!step.is_constant(input)) return step.flow(input);
  const std::optional<double> number = step.scalar(input);
  if (!number) return step.weights(input);
  return array_of(step.shape(input), {std::clamp(*number, -kNearlyInfinite, kNearlyInfinite)}, false);
}

void convert_and(const NodeContext& step) {
  if (folds_as(step, 2, [](std::span<const double> x) { return x[0] != 0 && x[1] != 0 ? 1.0 : 0.0; })) return;
  const TensorView both = joined(step, Multiply{}, choice(step, 0), choice(step, 1));
  step.give_integers(zero_test(step, both, false));
}

/// c * x + (1 - c) * y
void convert_where(const NodeContext& step) {
  if (folds_as(step, 3, [](std::span<const double> x) { return x[0] != 0 ? x[1] : x[2]; })) return;
  const auto term = [&](size_t input) {
    return joined(step, Multiply{}, zero_test(step, step.flow(0), input == 2), choice(step, input));
  };
  const auto is_zero = [&](size_t input) { return step.shape(input).empty() && step.scalar(input) == 0.0; };
  const TensorView result = is_zero(2) ? term(1) : is_zero(1) ? term(2) : joined(step, Add{}, term(1), term(2));
  step.is_integer(1) ? step.give_integers(result) : step.give(result);
}

}  // namespace

TensorView zero_test(const NodeContext& step, const TensorView& flow, bool is_zero) {
  DraftGraph& draft = step.draft();
  ZeroTest test{flow.value, is_zero};
  ValueId value = flow.value;
  if (const std::optional<ZeroTest> earlier = draft[value].test) {
    test = {earlier->source, earlier->is_zero != is_zero};
  } else {
    // This is exact unless the value is within 1e-30 of zero, and its gradient is zero everywhere else.
    const TensorView sign = clipped(step, scaled(step, flow, 1e30), -1, 1);
    value = draft.add(Multiply{}, {sign.value, sign.value});
  }
  if (is_zero) value = scaled(step, flow.of(value), -1, 1).value;
  draft[value].test = test;
  return flow.of(value);
}

std::vector<Rule> mask_rules() {
  return {
      {"Equal", "", convert_equal},
      {"Greater", "", convert_comparison<1, false>},
      {"Less", "", convert_comparison<-1, false>},
      {"GreaterOrEqual", "", convert_comparison<-1, true>},
      {"LessOrEqual", "", convert_comparison<1, true>},
      {"Not", "", convert_not},
      {"And", "", convert_and},
      {"Where", "", convert_where},
  };
}

}  // namespace convoy::onnx_import
