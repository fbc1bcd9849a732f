// Resize, and Upsample, which it replaced in opset 10.

#include <algorithm>

#include "base/text.h"
#include "onnx/import/rules/rules.h"

namespace convoy::onnx_import {
namespace {

bool has_old_resize(const NodeContext& step) { return step.node().op == "Upsample" || step.opset() < 11; }

template <typename Names>
auto resize_setting(const NodeContext& step, const char* attribute, const char* usual, const Names& names) {
  const std::string text = step.text(attribute, usual);
  if (const auto found = names.find(text)) return *found;
  throw Error(std::string(attribute) + " = " + in_quotes(text));
}

Resize read_resize_method(const NodeContext& step) {
  constexpr const char* kCoordinates = "coordinate_transformation_mode";
  constexpr EnumNames<ResizeMode, 2> kModes{{"nearest", "linear"}};
  Resize op{.mode = resize_setting(step, "mode", "nearest", kModes)};
  if (has_old_resize(step)) return op;
  if (step.integer("antialias", 0) != 0) throw Error("antialias = 1");
  if (step.text("keep_aspect_ratio_policy", "stretch") != "stretch") throw Error("keep_aspect_ratio_policy");
  if (op.mode == ResizeMode::Nearest)
    op.rounding = resize_setting(step, "nearest_mode", "round_prefer_floor", kResizeRoundingNames);
  // TensorFlow's floor((i + 0.5) / scale) is PyTorch's "nearest-exact".
  if (op.mode == ResizeMode::Nearest && op.rounding == ResizeRounding::Floor &&
      step.text(kCoordinates, "") == "tf_half_pixel_for_nn")
    return {.coordinates = ResizeCoordinates::HalfPixel, .rounding = ResizeRounding::RoundPreferCeil};
  op.coordinates = resize_setting(step, kCoordinates, "half_pixel", kResizeCoordinateNames);
  return op;
}

/// Sets the op's `scale` or its `size`, with a number for every axis of the node's input, the batch's too.
void read_resize_amounts(const NodeContext& step, Resize& op) {
  const Shape& input = step.flow(0).shape;
  const Axes axes = NodeContext::axes(step.integers("axes", axes_between(0, input.size())), input.size());
  if (!has_old_resize(step) && step.has_input(3) && step.constant(3).size() > 0) {
    const Shape sizes = step.sizes(3);
    if (sizes.size() != axes.size()) throw Error("sizes does not have a number for each axis");
    op.size = input;
    for (size_t i = 0; i < axes.size(); ++i) {
      const bool keeps_batch = axes[i] == 0 && sizes[i] % step.batch() == 0;
      if (!keeps_batch && (axes[i] == 0 || follows_batch(static_cast<double>(sizes[i])))) step.require_single_sample();
      op.size[axes[i]] = keeps_batch ? sizes[i] / step.batch() : sizes[i];
    }
    return;
  }
  const Array& scales = step.has("scales") ? step.array("scales") : step.weights(has_old_resize(step) ? 1 : 2);
  if (scales.size() != std::ssize(axes)) throw Error("scales does not have a number for each axis");
  op.scale.assign(input.size(), 1);
  for (int64_t i = 0; i < scales.size(); ++i) op.scale[axes[i]] = as_written(scales.at(i));
}

void convert_resize(const NodeContext& step) {
  Resize op = read_resize_method(step);
  const TensorView& input = step.flow(0);
  if (input.rank() < 3 || input.rank() > 5) throw Error("other than of a signal, an image or a volume");
  read_resize_amounts(step, op);
  const auto is_kept = [&](size_t axis) {
    return op.size.empty() ? op.scale[axis] == 1 : op.size[axis] == input.shape[axis];
  };
  const size_t channels = is_kept(1) ? 1 : input.rank() - 1;
  if (!is_kept(0) || !is_kept(channels)) throw Error("resizing the batch or the channels");
  if (input.shape[0] != 1) throw Error("several images for each sample");

  const auto keep_pixel_axes = [&](auto& numbers) {
    if (numbers.empty()) return;
    numbers.erase(numbers.begin() + static_cast<ptrdiff_t>(channels));
    numbers.erase(numbers.begin());
  };
  keep_pixel_axes(op.scale);
  keep_pixel_axes(op.size);
  Axes axes = axes_between(1, input.rank());
  if (channels != 1) std::rotate(axes.begin(), axes.end() - 1, axes.end());
  TensorView result = arranged(step.draft(), input, axes);
  result.value = step.draft().add(op, {result.value});
  for (size_t i = 0; i < axes.size(); ++i) result.shape[axes[i]] = step.draft()[result.value].output[i];
  step.give(result);
}

}  // namespace

std::vector<Rule> resizing_rules() {
  // cubic_coeff_a, exclude_outside and extrapolation_value matter only in modes that are refused.
  return {{"Resize",
           "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside extrapolation_value "
           "keep_aspect_ratio_policy mode nearest_mode",
           convert_resize},
          {"Upsample", "mode scales", convert_resize}};
}

}  // namespace convoy::onnx_import
