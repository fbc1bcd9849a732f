// The ops that make constants, or that mostly serve the arithmetic of shapes.

#include <algorithm>
#include <cmath>

#include "onnx/import/rules/rules.h"

namespace convoy::onnx_import {
namespace {

using Numbers = std::span<const double>;

void make_constant(const NodeContext& step) {
  if (step.node().attributes.size() != 1) throw Error("it needs one value");
  step.give(step.array(step.node().attributes.begin()->first));
}

std::vector<double> full_shape(const NodeContext& step) {
  std::vector<double> sizes(step.shape(0).begin(), step.shape(0).end());
  if (!step.is_constant(0) && !sizes.empty()) sizes[0] *= static_cast<double>(step.batch());
  return sizes;
}

void take_shape(const NodeContext& step) {
  const std::vector<double> sizes = full_shape(step);
  const int64_t rank = std::ssize(sizes);
  const auto bound = [&](int64_t given) { return std::clamp<int64_t>(given < 0 ? given + rank : given, 0, rank); };
  const int64_t start = bound(step.integer("start", 0));
  const int64_t end = std::max(start, bound(step.integer("end", rank)));
  step.give(array_of({end - start}, {sizes.begin() + start, sizes.begin() + end}, true));
}

void take_size(const NodeContext& step) {
  double count = 1;
  for (const double size : full_shape(step)) count *= size;
  step.give(array_of({}, {count}, true));
}

/// Reads a shape, and replaces a symbolic batch size by 1: a constant that is the same for each sample broadcasts.
Shape shape_for_one_sample(const NodeContext& step, size_t input) {
  Shape shape = step.sizes(input);
  if (!shape.empty() && shape[0] == kAnyBatch) shape[0] = 1;
  checked_count(shape);
  return shape;
}

void fill_shape(const NodeContext& step) {
  const Array value = step.has("value") ? step.array("value") : array_of({}, {0}, false);
  step.give(expanded(value.reshaped({}), shape_for_one_sample(step, 0), step.budget()));
}

/// Expands a flow by adding zeros of the larger shape.
void expand_data(const NodeContext& step) {
  const TensorView& input = step.flow(0);
  Shape shape = step.sizes(1);
  if (!shape.empty() && shape.size() == input.rank() && shape[0] == step.batch()) shape[0] = 1;
  if (std::ranges::any_of(shape, follows_batch)) step.require_single_sample();
  shape = broadcast(input.shape, shape);
  if (shape == input.shape) return step.give(input);
  const Shape own = with_rank(input.shape, shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] /= own[axis];
  step.give(joined(step, Add{}, input, expanded(array_of({}, {0}, false), shape, step.budget())));
}

void expand(const NodeContext& step) {
  if (!step.is_constant(0)) return expand_data(step);
  const Array& array = step.constant(0);
  step.give(expanded(array, broadcast(array.shape, shape_for_one_sample(step, 1)), step.budget()));
}

void make_range(const NodeContext& step) {
  const double start = step.number("start", 0, 0);
  const double delta = step.number("delta", 2, 1);
  const double count = std::max(0.0, std::ceil((step.number("limit", 1, 0) - start) / delta));
  if (count > static_cast<double>(kMaxElements)) throw Error("it never ends");
  step.budget().spend(16 * static_cast<int64_t>(count));
  std::vector<double> values(static_cast<size_t>(count));
  for (size_t i = 0; i < values.size(); ++i) values[i] = start + static_cast<double>(i) * delta;
  step.give(array_of({std::ssize(values)}, values, step.constant(0).is_integer));
}

void multiply_list(const NodeContext& step) {
  const Array& list = step.constant(0);
  if (list.shape.size() != 1) throw Error("its input is not a list");
  if (reduced_axes(step).empty()) return step.give(list);
  double product = 1;
  step.budget().spend(list.size());
  for (int64_t i = 0; i < list.size(); ++i) product *= list.at(i);
  step.give(array_of(Shape(step.integer("keepdims", 1) != 0 ? 1 : 0, 1), {product}, list.is_integer));
}

template <size_t Inputs>
void fold_exactly(const NodeContext& step, FunctionRef<double(Numbers)> function) {
  if (step.input_count() != Inputs) throw Error("it has a wrong number of inputs");
  fold(step, function);
}

void take_remainder(const NodeContext& step) {
  const bool truncates = step.integer("fmod", 0) != 0;
  fold_exactly<2>(step, [&](Numbers x) {
    const double rest = std::fmod(x[0], x[1]);
    return truncates || rest == 0 || (rest < 0) == (x[1] < 0) ? rest : rest + x[1];
  });
}

/// Whether `op` gives the right result on these sizes of a symbolic batch, whatever the batch's true size is.
bool holds_for_any_batch(std::string_view op, Numbers x, double result) {
  if (op == "Where") return !std::isnan(x[0]) && !follows_batch(x[0]);
  if (std::ranges::any_of(x, [](double value) { return std::isnan(value); })) return false;
  if (std::ranges::none_of(x, follows_batch) || op == "Cast") return true;
  if (op == "Equal") return std::min(x[0], x[1]) <= 0;
  if (op == "Mul") return follows_batch(result) && !(follows_batch(x[0]) && follows_batch(x[1]));
  return op == "Div" && follows_batch(x[0]) && std::fmod(x[0], x[1]) == 0;
}

}  // namespace

void fold(const NodeContext& step, FunctionRef<double(Numbers)> function, size_t inputs) {
  const size_t used = std::min(inputs, step.input_count());
  Shape shape;
  for (size_t i = 0; i < used; ++i) shape = broadcast(shape, step.constant(i).shape);
  const int64_t count = element_count(shape);
  std::vector<Array> arrays;
  for (size_t i = 0; i < used; ++i) {
    step.budget().spend(8 * count);
    arrays.push_back(expanded(step.constant(i), shape, step.budget()));
  }
  const std::string& op = step.node().op;
  const bool is_integer = op == "Cast" || op == "Equal" || step.constant(op == "Where" ? 1 : 0).is_integer;
  std::vector<double> results(count);
  std::vector<double> operands(used);
  for (int64_t place = 0; place < count; ++place) {
    for (size_t i = 0; i < used; ++i) operands[i] = arrays[i].at(place);
    const double result = is_integer ? std::trunc(function(operands)) : function(operands);
    results[place] = holds_for_any_batch(op, operands, result) ? result : std::nan("");
  }
  step.give(array_of(shape, results, is_integer));
}

std::vector<Rule> constant_rules() {
  return {
      {"Constant", "value value_float value_floats value_int value_ints", make_constant},
      {"Shape", "start end", take_shape},
      {"Size", "", take_size},
      {"ConstantOfShape", "value", fill_shape},
      {"Expand", "", expand},
      {"Range", "", make_range},
      {"ReduceProd", "axes keepdims noop_with_empty_axes", multiply_list},
      {"Mod", "fmod", take_remainder},
      {"Floor", "", [](const NodeContext& step) { fold_exactly<1>(step, [](Numbers x) { return std::floor(x[0]); }); }},
      {"Ceil", "", [](const NodeContext& step) { fold_exactly<1>(step, [](Numbers x) { return std::ceil(x[0]); }); }},
  };
}

}  // namespace convoy::onnx_import
