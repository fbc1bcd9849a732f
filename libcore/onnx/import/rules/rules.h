#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "onnx/import/step.h"

namespace convoy::onnx_import {

/// How one ONNX op becomes layers, or a constant.
struct Rule {
  std::string_view op;
  std::string_view attributes;  ///< all that it understands, with spaces between; a node with another is refused
  void (*convert)(const Step& step);
};

// By family. Each has a file.
std::vector<Rule> activation_rules();
std::vector<Rule> arithmetic_rules();
std::vector<Rule> classical_rules();
std::vector<Rule> constant_rules();
std::vector<Rule> linear_rules();
std::vector<Rule> norm_rules();
std::vector<Rule> reshaping_rules();
std::vector<Rule> slicing_rules();
std::vector<Rule> window_rules();

// What the families share.

/// Gives `function` of the node's inputs, which are constants, value by value. `inputs` takes only the first few.
void fold(const Step& step, FunctionRef<double(std::span<const double>)> function, size_t inputs = SIZE_MAX);

/// `function` of each value. The result has no name, so it is not trained.
Array mapped(const Step& step, const Array& array, FunctionRef<double(double)> function);

Flow activated(const Step& step, const Flow& flow, const Activation& activation);
Flow scaled(const Step& step, const Flow& flow, double slope, double offset = 0);
Flow clipped(const Step& step, const Flow& flow, double low, double high);

/// Adds or multiplies, with NumPy's broadcasting. One of the two may be a constant.
Flow joined(const Step& step, const Op& join, const Value& left, const Value& right);

/// A constant as a layer of the shape `stored`, with its axes in the order of the `partner` that it will be joined
/// with.
Flow constant_layer(const Step& step, const Array& array, const Flow& partner, const Shape& stored);

/// The axes that a Reduce node or a global pool reduces, in rising order.
Axes reduced_axes(const Step& step);

/// The layer norm that this Div, Mul or Add is the last step of, if it is.
std::optional<Flow> spelt_out_layer_norm(const Step& step);

/// The same tensor, normalised over `axes`.
Flow layer_normed(const Step& step, const Flow& flow, const Axes& axes, double epsilon);

/// The double with the same shortest decimal as a float, so that 1e-5 stays 1e-5.
double as_written(double single);

}  // namespace convoy::onnx_import
