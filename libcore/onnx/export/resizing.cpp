#include <cmath>

#include "onnx/export/ops.h"

namespace convoy::onnx_export {
namespace {

double scale_along(const Resize& op, const Operands& in, size_t axis) {
  if (!op.scale.empty()) return op.scale[op.scale.size() == 1 ? 0 : axis - 1];
  return static_cast<double>(in.output_shape[axis]) / static_cast<double>(in.input_shape[axis]);
}

/// Whether every position in the input is exact in float, so that all runtimes round it alike.
bool has_exact_positions(const Resize& op, const Operands& in) {
  for (size_t axis = 1; axis < in.input_shape.size(); ++axis) {
    int exponent = 0;
    if (std::frexp(scale_along(op, in, axis), &exponent) != 0.5) return false;
  }
  return op.coordinates != ResizeCoordinates::AlignCorners;
}

/// Nearest resizing, with the positions written out.
Value gathered(Builder& out, const Resize& op, const Operands& in) {
  Value batch = in.input;
  for (size_t axis = 1; axis < in.input_shape.size(); ++axis) {
    Integers places;
    for (const ResizeSource& source : op.sources(in.input_shape, axis)) places.push_back(source.low);
    batch = out.apply("Gather", {batch, out.integers("places", places)}, {{"axis", static_cast<int64_t>(axis + 1)}});
  }
  return batch;
}

/// The float nearest to `scale` that takes `size` to `wanted`, whether a runtime multiplies in float or in double.
float scale_as_float(double scale, int64_t size, int64_t wanted) {
  const auto low = static_cast<double>(wanted);
  const auto product = [&](float factor) { return static_cast<double>(factor) * static_cast<double>(size); };
  auto single = static_cast<float>(scale);
  while (static_cast<float>(product(single)) >= low + 1) single = std::nextafter(single, 0.0F);
  while (product(single) < low) single = std::nextafter(single, HUGE_VALF);
  return single;
}

}  // namespace

Value translate(Builder& out, const Resize& op, const Operands& in) {
  const bool is_linear = op.mode == ResizeMode::Linear;
  if (!is_linear && !has_exact_positions(op, in)) return gathered(out, op, in);
  Attributes attributes{{"mode", std::string(is_linear ? "linear" : "nearest")},
                        {"coordinate_transformation_mode", kResizeCoordinateNames.name(op.coordinates)}};
  if (!is_linear) attributes.push_back({"nearest_mode", kResizeRoundingNames.name(op.rounding)});

  // With aligned corners only the sizes count, and runtimes differ on a scale that does not give a whole size.
  if (op.scale.empty() || op.coordinates == ResizeCoordinates::AlignCorners) {
    const Value samples = out.apply("Shape", {in.input}, {{"end", 1}});
    const Value sizes = out.apply("Concat", {samples, out.integers("shape", in.output_shape)}, {{"axis", 0}});
    return out.apply("Resize", {in.input, "", "", sizes}, attributes);
  }
  std::vector<float> scales{1, 1};
  for (size_t axis = 1; axis < in.input_shape.size(); ++axis)
    scales.push_back(scale_as_float(scale_along(op, in, axis), in.input_shape[axis], in.output_shape[axis]));
  return out.apply("Resize", {in.input, "", out.floats("scales", {std::ssize(scales)}, scales)}, attributes);
}

}  // namespace convoy::onnx_export
