#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "onnx/import/node_context.h"

namespace convoy::onnx_import {

/// How one ONNX op becomes layers, or a constant.
struct Rule {
  std::string_view op;
  /// The attributes that the rule understands, separated by spaces. A node with any other attribute is refused.
  std::string_view attributes;
  void (*convert)(const NodeContext& step);
};

// The rules, by family. Each family has its own file.
std::vector<Rule> activation_rules();
std::vector<Rule> arithmetic_rules();
std::vector<Rule> attention_rules();
std::vector<Rule> classical_rules();
std::vector<Rule> constant_rules();
std::vector<Rule> linear_rules();
std::vector<Rule> mask_rules();
std::vector<Rule> norm_rules();
std::vector<Rule> reshaping_rules();
std::vector<Rule> resizing_rules();
std::vector<Rule> slicing_rules();
std::vector<Rule> window_rules();

// Helpers that the families share.

/// Constant folding: sets the node's output to `function` of its constant inputs, element by element, with
/// broadcasting. Only the first `inputs` inputs are used.
void fold(const NodeContext& step, FunctionRef<double(std::span<const double>)> function, size_t inputs = SIZE_MAX);

/// Applies `function` to each element. The result has no name, so it will not be trained.
Array mapped(const NodeContext& step, const Array& array, FunctionRef<double(double)> function);

TensorView activated(const NodeContext& step, const TensorView& flow, const Activation& activation);
TensorView scaled(const NodeContext& step, const TensorView& flow, double slope, double offset = 0);
TensorView clipped(const NodeContext& step, const TensorView& flow, double low, double high);

/// Adds or multiplies, with NumPy's broadcasting. At most one of `left` and `right` may be a constant.
TensorView joined(const NodeContext& step, const Op& join, const Value& left, const Value& right);

/// Adds a Constant layer of the shape `stored` that holds `array`. Its axes are in the order of `partner`, the flow
/// that it will be joined with.
TensorView constant_layer(const NodeContext& step, const Array& array, const TensorView& partner, const Shape& stored);

/// The axes that a Reduce node or a global pool reduces, in rising order.
Axes reduced_axes(const NodeContext& step);

/// The result of a Reduce node or a global pool, given the flow that still has its reduced axes, with a size of 1.
TensorView reduction_result(const NodeContext& step, const TensorView& flow);

/// The flow that is 1 where `flow` is not zero, and else 0; or the opposite, if `is_zero`.
TensorView zero_test(const NodeContext& step, const TensorView& flow, bool is_zero);

/// A fill of at most this is meant to lose against every value.
constexpr double kHighestFill = -1e4;

/// The node's input, as it was before it was cast or repeated. Nothing if it is a constant.
std::optional<TensorView> plain_mask(NodeContext step, size_t input);

/// The flow with the fewest layers that is zero exactly where `mask` is.
TensorView untested(const DraftGraph& draft, const TensorView& mask);

/// If this Div node ends a mean over the items that a mask selects, returns that mean.
std::optional<TensorView> masked_mean(const NodeContext& step);

/// If this ReduceMax node reads values in which a mask has hidden some items, returns the maximum of the others.
std::optional<TensorView> masked_max(const NodeContext& step);

/// The result of a Gather node whose indices come from the data.
TensorView embedded(const NodeContext& step);

/// If this Div, Mul or Add node ends a layer norm that was written as arithmetic, returns the norm's result.
std::optional<TensorView> spelt_out_layer_norm(const NodeContext& step);

/// Normalises `flow` over `axes`, without a weight or a bias.
TensorView layer_normed(const NodeContext& step, const TensorView& flow, const Axes& axes, double epsilon);

/// Widens a float to the double that has the same shortest decimal form, so that 1e-5 stays 1e-5.
double as_written(double single);

}  // namespace convoy::onnx_import
