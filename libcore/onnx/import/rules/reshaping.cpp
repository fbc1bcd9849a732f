// The ops that give the same values another shape or order.

#include <fmt/format.h>

#include <algorithm>

#include "onnx/import/rules/rules.h"

namespace convoy::onnx_import {
namespace {

void give_reshaped(const NodeContext& step, const Shape& shape) {
  if (step.is_constant(0)) return step.give(step.constant(0).reshaped(shape));
  if (checked_count(shape) != step.flow(0).size()) {
    throw Error(fmt::format("a sample of {} does not fill the shape {}", shape_text(step.shape(0)), shape_text(shape)));
  }
  step.give(reshaped(step.draft(), step.flow(0), shape));
}

/// Turns the first size of a batch's shape into that for one sample.
void take_batch_out(const NodeContext& step, Shape& shape) {
  if (shape.empty()) return step.require_single_sample();
  if (step.batch() == kAnyBatch && std::any_of(shape.begin() + 1, shape.end(), follows_batch))
    step.require_single_sample();
  if (shape[0] <= 0) return;
  if (shape[0] % step.batch() == 0) {
    shape[0] /= step.batch();
    return;
  }
  // An exporter that is told of a symbolic batch may still write the size that it traced.
  const Shape rest(shape.begin() + 1, shape.end());
  const bool is_open = std::ranges::any_of(rest, [](int64_t size) { return size < 0; });
  if (step.batch() != kAnyBatch || (is_open ? shape[0] != 1 : checked_count(rest) != step.flow(0).size()))
    step.require_single_sample();
  shape[0] = 1;
}

void convert_reshape(const NodeContext& step) {
  Shape shape = step.has("shape") ? step.integers("shape") : step.sizes(1);
  const Shape& input = step.shape(0);
  const bool zero_copies = step.integer("allowzero", 0) == 0;
  for (size_t axis = 1; axis < std::min(shape.size(), input.size()); ++axis) {
    if (shape[axis] == 0 && zero_copies) shape[axis] = input[axis];
  }
  if (!step.is_constant(0)) take_batch_out(step, shape);
  if (!shape.empty() && !input.empty() && shape[0] == 0 && zero_copies) shape[0] = input[0];

  const auto open = std::ranges::find(shape, -1);
  if (open != shape.end()) {
    *open = 1;
    const int64_t known = std::max<int64_t>(checked_count(shape), 1);
    if (open == shape.begin() && !step.is_constant(0) && element_count(input) % known != 0)
      step.require_single_sample();
    *open = element_count(input) / known;
  }
  give_reshaped(step, shape);
}

void convert_flatten(const NodeContext& step) {
  const Shape& input = step.shape(0);
  const int64_t given = step.integer("axis", 1);
  const int64_t axis = given == std::ssize(input) ? given : NodeContext::axis(given, input.size());
  if (axis == 0 && !step.is_constant(0)) step.require_single_sample();
  give_reshaped(
      step, {element_count({input.begin(), input.begin() + axis}), element_count({input.begin() + axis, input.end()})});
}

void convert_squeeze(const NodeContext& step) {
  const Shape& input = step.shape(0);
  const Axes all = axes_between(0, input.size());
  const bool has_batch = !step.is_constant(0) && step.batch() != 1;
  Axes axes = NodeContext::axes(step.list("axes", 1).value_or(Axes()), input.size());
  if (axes.empty()) {
    axes = all;
    std::erase_if(axes, [&](int64_t axis) { return input[axis] != 1 || (axis == 0 && has_batch); });
  }
  if (has_batch && std::ranges::count(axes, 0) > 0) step.require_single_sample();
  give_reshaped(step, sizes_along(input, without(all, axes)));
}

void convert_unsqueeze(const NodeContext& step) {
  Shape shape = step.shape(0);
  const Axes given = step.list("axes", 1).value_or(Axes());
  Axes axes = NodeContext::axes(given, shape.size() + given.size());
  std::ranges::sort(axes);
  if (!step.is_constant(0) && std::ranges::count(axes, 0) > 0) step.require_single_sample();
  for (const int64_t axis : axes) shape.insert(shape.begin() + axis, 1);
  give_reshaped(step, shape);
}

void convert_transpose(const NodeContext& step) {
  const size_t rank = step.shape(0).size();
  Axes reversed = axes_between(0, rank);
  std::ranges::reverse(reversed);
  const Axes axes = NodeContext::axes(step.integers("perm", reversed), rank);
  if (axes.size() != rank) throw Error("perm does not list every axis");
  if (step.is_constant(0)) return step.give(transposed(step.constant(0), axes, step.budget()));
  if (rank > 0 && axes[0] != 0) step.require_single_sample();
  step.give(transposed(step.flow(0), axes));
}

}  // namespace

std::vector<Rule> reshaping_rules() {
  return {
      {"Reshape", "allowzero shape", convert_reshape},
      {"Flatten", "axis", convert_flatten},
      {"Squeeze", "axes", convert_squeeze},
      {"Unsqueeze", "axes", convert_unsqueeze},
      {"Transpose", "perm", convert_transpose},
  };
}

}  // namespace convoy::onnx_import
