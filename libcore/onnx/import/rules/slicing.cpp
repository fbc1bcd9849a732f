// The ops that cut tensors, pad them or put them together.

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/names.h"
#include "base/text.h"
#include "onnx/import/rules/rules.h"

namespace convoy::onnx_import {
namespace {

/// `pad` has amounts for all the flow's axes.
TensorView padded(const NodeContext& step, const TensorView& flow, Pad pad) {
  Shape result = flow.shape;
  Shape touched(flow.rank(), 1);
  for (size_t axis = 0; axis < flow.rank(); ++axis) {
    result[axis] += pad.before[axis] + pad.after[axis];
    if (result[axis] < 1) throw Error("a tensor is empty");
    if (pad.before[axis] != 0 || pad.after[axis] != 0) touched[axis] = 2;
  }
  if (element_count(touched) == 1) return flow;
  if (touched[0] != 1) step.require_single_sample();
  const Axes axes = layer_axes(step.draft(), flow, touched);
  const TensorView input = arranged(step.draft(), flow, axes);
  pad.before = sizes_along(pad.before, axes);
  pad.after = sizes_along(pad.after, axes);
  return {step.draft().add(pad, {input.value}), result, input.order};
}

void convert_pad(const NodeContext& step) {
  constexpr EnumNames<PadMode, 4> kModes{by_enum<PadMode, std::string_view>({{PadMode::Constant, "constant"},
                                                                             {PadMode::Reflect, "reflect"},
                                                                             {PadMode::Replicate, "edge"},
                                                                             {PadMode::Circular, "wrap"}})};
  const std::optional<PadMode> mode = kModes.find(step.text("mode", "constant"));
  if (!mode) throw Error("mode = " + in_quotes(step.text("mode", "")));
  const TensorView& input = step.flow(0);
  const std::vector<int64_t> amounts = step.list("pads", 1).value_or(Axes());
  const Axes axes = NodeContext::axes(step.list("axes", 3).value_or(axes_between(0, input.rank())), input.rank());
  if (amounts.size() != 2 * axes.size()) throw Error("pads does not have two amounts for each axis");
  Pad pad{.before = Shape(input.rank()), .after = Shape(input.rank()), .mode = *mode};
  if (*mode == PadMode::Constant) pad.value = static_cast<float>(step.number("value", 2, 0));
  for (size_t i = 0; i < axes.size(); ++i) {
    pad.before[axes[i]] = amounts[i];
    pad.after[axes[i]] = amounts[i + axes.size()];
  }
  step.give(padded(step, input, pad));
}

/// The places `first`, `first + stride` and so on, along one axis.
struct Cut {
  int64_t axis;
  int64_t first;
  int64_t count;
  int64_t stride = 1;
};

/// The first of every `stride` places along an axis whose size is a multiple of that.
TensorView thinned(const NodeContext& step, const TensorView& flow, int64_t axis, int64_t stride) {
  Shape result = flow.shape;
  result[axis] /= stride;
  Shape runs = result;
  runs.insert(runs.begin() + axis + 1, 1, stride);
  Pad pad{.before = Shape(runs.size()), .after = Shape(runs.size())};
  pad.after[axis + 1] = 1 - stride;
  return reshaped(step.draft(), padded(step, reshaped(step.draft(), flow, runs), pad), result);
}

Value cut_out(const NodeContext& step, std::vector<Cut> cuts) {
  for (Cut& cut : cuts) cut.stride = cut.count > 1 ? cut.stride : 1;
  const Shape& input = step.shape(0);
  if (step.is_constant(0)) {
    Shape shape = input;
    Shape strides = strides_of(input);
    int64_t first = 0;
    for (const Cut& cut : cuts) {
      first += cut.first * strides[cut.axis];
      strides[cut.axis] *= cut.stride;
      shape[cut.axis] = cut.count;
    }
    return strided(step.constant(0), shape, strides, first, step.budget());
  }
  Pad pad{.before = Shape(input.size()), .after = Shape(input.size())};
  for (const Cut& cut : cuts) {
    if (cut.stride < 0) throw Error("a negative step");
    pad.before[cut.axis] = -cut.first;
    pad.after[cut.axis] = cut.first + cut.count * cut.stride - input[cut.axis];
  }
  TensorView flow = padded(step, step.flow(0), pad);
  for (const Cut& cut : cuts) {
    if (cut.stride > 1) flow = thinned(step, flow, cut.axis, cut.stride);
  }
  return flow;
}

/// Python's rules for start:end:stride.
Cut python_cut(int64_t axis, int64_t size, int64_t start, int64_t end, int64_t stride) {
  if (stride == 0) throw Error("a step of 0");
  if (size == 0) return {axis, 0, 0};
  const auto bound = [&](int64_t place, int64_t least) {
    return std::clamp(place < 0 ? place + size : place, least, stride > 0 ? size : size - 1);
  };
  const int64_t first = bound(start, 0);
  const int64_t span = stride > 0 ? bound(end, 0) - first : first - bound(end, -1);
  return {axis, first, ceil_div(std::max<int64_t>(span, 0), std::abs(stride)), stride};
}

void convert_slice(const NodeContext& step) {
  const Axes starts = step.list("starts", 1).value_or(Axes());
  const Axes ends = step.has_input(2) ? step.sizes(2) : step.integers("ends");
  const Axes strides = step.list("steps", 4).value_or(Axes(starts.size(), 1));
  const Shape& input = step.shape(0);
  const Axes axes = NodeContext::axes(step.list("axes", 3).value_or(axes_between(0, starts.size())), input.size());
  if (ends.size() != starts.size() || axes.size() != starts.size() || strides.size() != starts.size())
    throw Error("its lists differ in length");
  std::vector<Cut> cuts;
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t size = input[axes[i]];
    const bool is_along_batch = axes[i] == 0 && !step.is_constant(0);
    const bool takes_all = starts[i] == 0 && strides[i] == 1 && ends[i] / step.batch() >= size;
    if (is_along_batch ? !takes_all : ends[i] != 0 && ends[i] % kAnyBatch == 0) step.require_single_sample();
    cuts.push_back(python_cut(axes[i], size, starts[i], ends[i], strides[i]));
  }
  step.give(cut_out(step, cuts));
}

int64_t working_axis(const NodeContext& step, int64_t usual) {
  const int64_t axis = NodeContext::axis(step.integer("axis", usual), step.shape(0).size());
  if (axis == 0 && !step.all_constant()) step.require_single_sample();
  return axis;
}

void check_parts(const Shape& counts, int64_t size) {
  if (counts.empty() || std::ranges::min(counts) < 0 || std::ranges::max(counts) > size ||
      std::accumulate(counts.begin(), counts.end(), int64_t{0}) != size) {
    throw Error("its parts do not add up to its input");
  }
}

void convert_split(const NodeContext& step) {
  const int64_t axis = working_axis(step, 0);
  const int64_t size = step.shape(0)[axis];
  const int64_t parts = std::ssize(step.node().outputs);
  Shape counts(parts, ceil_div(size, parts));
  counts.back() = size - (parts - 1) * counts[0];
  counts = step.list("split", 1).value_or(counts);
  if (std::ssize(counts) != parts) throw Error("it does not have a size for each part");
  check_parts(counts, size);
  for (int64_t part = 0, first = 0; part < parts; first += counts[part++])
    step.give(cut_out(step, {{axis, first, counts[part]}}), part);
}

/// Unoptimised, PyTorch's split is a SplitToSequence, and this op for each part.
void convert_sequence_at(const NodeContext& step) {
  const std::optional<NodeContext> split = step.maker(0, "SplitToSequence");
  if (!split || !split->has_input(1)) throw Error("other than on a SplitToSequence that is given sizes");
  const int64_t axis = working_axis(*split, 0);
  const int64_t size = split->shape(0)[axis];
  const Shape counts = split->list("split", 1).value_or(Shape());
  const Axes position = step.list("position", 1).value_or(Axes());
  if (position.size() != 1) throw Error("its position is not one number");
  if (split->shape(1).empty() && counts[0] > 0) {
    const int64_t first = counts[0] * NodeContext::axis(position[0], ceil_div(size, counts[0]));
    return step.give(cut_out(*split, {{axis, first, std::min(counts[0], size - first)}}));
  }
  check_parts(counts, size);
  const auto part = counts.begin() + NodeContext::axis(position[0], counts.size());
  step.give(cut_out(*split, {{axis, std::accumulate(counts.begin(), part, int64_t{0}), *part}}));
}

/// Concatenates `parts`, whose shapes must fit each other, along `axis`. The result has the shape `shape`.
Array concatenated(const NodeContext& step, const std::vector<Array>& parts, int64_t axis, const Shape& shape) {
  const int64_t count = checked_count(shape);
  step.budget().spend(16 * count);
  std::vector<const Array*> filled;
  for (const Array& part : parts) {
    if (part.size() > 0) filled.push_back(&part);
  }
  const int64_t rows = count == 0 ? 0 : element_count(sizes_along(parts[0].shape, axes_between(0, axis)));
  std::vector<double> values;
  values.reserve(count);
  for (int64_t row = 0; row < rows; ++row) {
    for (const Array* part : filled) {
      const int64_t width = part->size() / rows;
      for (int64_t i = 0; i < width; ++i) values.push_back(part->at(row * width + i));
    }
  }
  return array_of(shape, values, step.constant(0).is_integer);
}

void convert_gather(const NodeContext& step) {
  if (!step.is_constant(1)) return step.give(embedded(step));
  const int64_t axis = working_axis(step, 0);
  Shape shape = step.shape(0);
  const int64_t size = shape[axis];
  const Shape& indices = step.constant(1).shape;
  shape.insert(shape.erase(shape.begin() + axis), indices.begin(), indices.end());
  const Axes places = step.list("indices", 1).value_or(Axes());
  if (!step.is_constant(0) && places.size() != 1) throw Error("several indices into the data");
  std::vector<Array> parts;
  for (const int64_t place : places) {
    if (place < -size || place >= size) throw Error("an index is out of range");
    const Value part = cut_out(step, {{axis, place < 0 ? place + size : place, 1}});
    if (const auto* flow = std::get_if<TensorView>(&part)) return step.give(reshaped(step.draft(), *flow, shape));
    parts.push_back(std::get<Array>(part));
  }
  step.give(concatenated(step, parts, axis, shape));
}

void convert_concat(const NodeContext& step) {
  const int64_t axis = working_axis(step, 1);
  Shape shape = step.shape(0);
  for (size_t input = 1; input < step.input_count(); ++input) {
    Shape other = step.shape(input);
    if (other.size() == shape.size()) other[axis] = shape[axis] += other[axis];
    if (other != shape)
      throw Error(fmt::format("its inputs {} and {} do not fit each other", shape_text(step.shape(0)),
                              shape_text(step.shape(input))));
    checked_count(shape);
  }
  if (step.all_constant()) {
    std::vector<Array> parts;
    for (size_t input = 0; input < step.input_count(); ++input) parts.push_back(step.constant(input));
    return step.give(concatenated(step, parts, axis, shape));
  }
  if (step.input_count() == 1) return step.give(step.flow(0));

  DraftGraph& draft = step.draft();
  size_t first = 0;
  while (step.is_constant(first)) ++first;
  const Axes axes = layer_axes(draft, step.flow(first), shape);
  const TensorView leader = arranged(draft, step.flow(first), axes);
  std::vector<ValueId> sources;
  for (size_t input = 0; input < step.input_count(); ++input) {
    const Shape stored = sizes_along(step.shape(input), axes);
    const TensorView part = step.is_constant(input) ? constant_layer(step, step.weights(input), leader, stored)
                                                    : arranged(draft, step.flow(input), axes, stored);
    sources.push_back(part.value);
  }
  step.give(TensorView{draft.add(Concat{.axis = std::ranges::find(axes, axis) - axes.begin()}, sources), shape,
                       leader.order});
}

}  // namespace

std::vector<Rule> slicing_rules() {
  return {
      {"Pad", "mode pads value", convert_pad},
      {"Slice", "axes starts ends", convert_slice},
      {"Split", "axis split num_outputs", convert_split},
      {"SplitToSequence", "axis keepdims", [](const NodeContext& step) { step.give(Unusable{"it reads a sequence"}); }},
      {"SequenceAt", "", convert_sequence_at},
      {"Gather", "axis", convert_gather},
      {"Concat", "axis", convert_concat},
  };
}

}  // namespace convoy::onnx_import
