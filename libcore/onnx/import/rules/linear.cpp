// Products with a matrix of weights.

#include <fmt/format.h>

#include "onnx/import/rules/rules.h"

namespace convoy::onnx_import {
namespace {

/// Multiplies the last axis by `weight`, which is [outputs, inputs]. On an image or a volume that is a 1x1 convolution.
TensorView projected(const NodeContext& step, const TensorView& flow, const Array& weight) {
  if (flow.rank() == 0 || flow.shape.back() != weight.shape[1]) {
    throw Error(
        fmt::format("its weights take {} values, but its input is {}", weight.shape[1], shape_text(flow.shape)));
  }
  if (flow.rank() == 1) step.require_single_sample();
  DraftGraph& draft = step.draft();
  const Axes last = axes_between(flow.rank() - 1, flow.rank());
  const bool is_row = flow.size() == flow.shape.back();
  TensorView result = is_row ? arranged(draft, flow, last) : with_channels(draft, flow, last);
  const size_t axes = draft[result.value].output.size();
  Op op = Dense{.outputs = weight.shape[0], .bias = false};
  if (axes == 4) {
    op = Conv3d{.channels = weight.shape[0], .bias = false};
  } else if (axes == 3) {
    op = Conv{.channels = weight.shape[0], .window = {}, .bias = false};
  }
  result.value = draft.add(op, {result.value}, {{Role::Weight, weight}});
  result.shape.back() = weight.shape[0];
  // A lone input can lie anywhere in the order, but several outputs must come first.
  result.order = without(result.order, last);
  result.order.insert(result.order.begin(), last[0]);
  return result;
}

const Array& matrix(const NodeContext& step) {
  if (step.is_constant(0) || !step.is_constant(1)) throw Error("other than of the data by constant weights");
  if (step.shape(1).size() != 2) throw Error("weights that do not have two axes");
  return step.weights(1);
}

void convert_matmul(const NodeContext& step) {
  const Array weight = transposed(matrix(step), {1, 0}, step.budget());
  step.give(projected(step, step.flow(0), weight));
}

void convert_gemm(const NodeContext& step) {
  const Array weight = step.integer("transB", 0) != 0 ? matrix(step) : transposed(matrix(step), {1, 0}, step.budget());
  TensorView input = step.flow(0);
  if (input.rank() != 2) throw Error("its input does not have two axes");
  if (step.integer("transA", 0) != 0) {
    step.require_single_sample();
    input = transposed(input, {1, 0});
  }
  TensorView result = scaled(step, projected(step, input, weight), step.number("alpha", 1));
  const double beta = step.number("beta", 1);
  if (step.has_input(2) && beta != 0) {
    const Value term = step.is_constant(2) ? Value(step.weights(2)) : Value(step.flow(2));
    result = scaled(step, joined(step, Add{}, scaled(step, result, 1 / beta), term), beta);
  }
  step.give(result);
}

}  // namespace

std::vector<Rule> linear_rules() {
  return {{"MatMul", "", convert_matmul}, {"Gemm", "alpha beta transA transB broadcast", convert_gemm}};
}

}  // namespace convoy::onnx_import
