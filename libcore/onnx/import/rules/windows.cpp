// Convolutions, pools, and the reductions that are pools.

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "onnx/import/rules/rules.h"

namespace convoy::onnx_import {
namespace {

// A window of any rank is read as a Window3d, in which it has the last axes.
using Triple = Window3d::Triple;

void check_window_rank(size_t rank) {
  if (rank < 1 || rank > 3) throw Error(fmt::format("{}-D windows", rank));
}

/// An attribute that has `sets` numbers for each axis. `least` is also its usual value.
std::vector<Triple> window_setting(const NodeContext& step, const char* name, size_t rank, int64_t least,
                                   size_t sets = 1) {
  const std::vector<int64_t> list = step.integers(name, std::vector<int64_t>(sets * rank, least));
  if (list.size() != sets * rank || std::ranges::min(list) < least || std::ranges::max(list) > kLargestWindow)
    throw Error(fmt::format("{} = {}", name, shape_text(list)));
  std::vector<Triple> triples(sets, {least, least, least});
  for (size_t i = 0; i < list.size(); ++i) triples[i / rank][3 - rank + i % rank] = list[i];
  return triples;
}

enum class AutoPad : uint8_t { NotSet, SameUpper, SameLower, Valid };

AutoPad auto_pad_of(const NodeContext& step) {
  constexpr EnumNames<AutoPad, 4> kNames{{"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"}};
  const std::string text = step.text("auto_pad", "");
  if (const std::optional<AutoPad> found = text.empty() ? AutoPad::NotSet : kNames.find(text)) return *found;
  throw Error("auto_pad = " + in_quotes(text));
}

bool keeps_size(AutoPad padding) { return padding == AutoPad::SameUpper || padding == AutoPad::SameLower; }

void split_padding(Window3d& window, size_t axis, int64_t total, AutoPad padding) {
  Triple after = window.padding_after();
  window.padding[axis] = padding == AutoPad::SameUpper ? total / 2 : total - total / 2;
  after[axis] = total - window.padding[axis];
  window.end_padding = after;
}

/// Leaves out the padding that `auto_pad` asks for.
Window3d read_window(const NodeContext& step, const Shape& kernel) {
  const size_t rank = kernel.size();
  if (std::ranges::min(kernel) < 1 || std::ranges::max(kernel) > kLargestWindow)
    throw Error("a kernel of " + shape_text(kernel));
  Window3d window{.stride = window_setting(step, "strides", rank, 1)[0],
                  .dilation = window_setting(step, "dilations", rank, 1)[0]};
  std::copy_backward(kernel.begin(), kernel.end(), window.kernel.end());
  if (auto_pad_of(step) != AutoPad::NotSet) return window;
  const std::vector<Triple> pads = window_setting(step, "pads", rank, 0, 2);
  window.padding = pads[0];
  if (pads[1] != pads[0]) window.end_padding = pads[1];
  window.ceil_mode = step.integer("ceil_mode", 0) != 0;
  return window;
}

Window3d read_sliding_window(const NodeContext& step, const Shape& kernel, const Shape& sample) {
  Window3d window = read_window(step, kernel);
  const AutoPad padding = auto_pad_of(step);
  for (size_t axis = 0; axis < 3 && keeps_size(padding); ++axis) {
    const int64_t size = as_volume(sample)[axis + 1];
    const int64_t last_start = (ceil_div(size, window.stride[axis]) - 1) * window.stride[axis];
    split_padding(window, axis, std::max<int64_t>(0, last_start + window.along(axis).reach(1) - size), padding);
  }
  if (window.end_padding == window.padding) window.end_padding.reset();
  return window;
}

/// The window of one or two axes.
Window flat_window(const Window3d& window, size_t rank) {
  Window flat = window.plane();
  flat.form = rank == 1 ? WindowForm::Line : WindowForm::Plane;
  if (flat.end_padding == flat.padding) flat.end_padding.reset();
  return flat;
}

/// The layer that holds the node's input as [channels, ...], for a window of this rank.
ValueId image_layer(const NodeContext& step, size_t rank) {
  check_window_rank(rank);
  const TensorView& input = step.flow(0);
  if (input.rank() != rank + 2) throw Error(fmt::format("a {}-D window on {}", rank, shape_text(input.shape)));
  if (input.shape[0] != 1) throw Error("several images for each sample");
  return arranged(step.draft(), input, axes_between(1, input.rank())).value;
}

void give_image(const NodeContext& step, ValueId value) {
  const Shape& sample = step.draft()[value].output;
  step.give(TensorView::plain(value, with_rank(sample, sample.size() + 1)));
}

/// Whether the convolution has a real bias. An exporter may compute zeros for a convolution that has none.
bool has_bias(const NodeContext& step) {
  if (!step.has_input(2)) return false;
  const Array& bias = step.weights(2);
  return !bias.origin.empty() || !bias.is_uniform() || bias.at(0) != 0;
}

Shape kernel_of_weight(const NodeContext& step) {
  const Shape& weight = step.weights(1).shape;
  Shape kernel = sizes_along(weight, axes_between(2, weight.size()));
  if (step.integers("kernel_shape", kernel) != kernel) throw Error("kernel_shape is not that of its weight");
  return kernel;
}

void give_convolved(const NodeContext& step, const Op& conv, ValueId input) {
  std::map<Role, Array> tensors{{Role::Weight, step.weights(1)}};
  if (has_bias(step)) tensors.emplace(Role::Bias, step.weights(2));
  give_image(step, step.draft().add(conv, {input}, std::move(tensors)));
}

void convert_conv(const NodeContext& step) {
  const Shape kernel = kernel_of_weight(step);
  const ValueId input = image_layer(step, kernel.size());
  const Window3d window = read_sliding_window(step, kernel, step.draft()[input].output);
  const Conv3d conv{step.shape(1)[0], window, has_bias(step), step.integer("group", 1)};
  if (kernel.size() == 3) return give_convolved(step, conv, input);
  give_convolved(step, Conv{conv.channels, flat_window(window, kernel.size()), conv.bias, conv.groups}, input);
}

/// Sets the padding that gives the size that `output_shape` or `auto_pad` asks for, if either does.
void pad_to_output_size(const NodeContext& step, const Shape& sample, ConvTranspose3d& conv) {
  const AutoPad padding = auto_pad_of(step);
  const bool is_stated = step.has("output_shape");
  if (!is_stated && !keeps_size(padding)) return;
  const Triple stated = window_setting(step, "output_shape", sample.size() - 1, 1)[0];
  Window3d& window = conv.window;
  for (size_t axis = 0; axis < 3; ++axis) {
    const int64_t scaled_size = element_count({as_volume(sample)[axis + 1], window.stride[axis]});
    const int64_t spread = scaled_size - window.stride[axis] + window.along(axis).reach(1);
    const int64_t excess = spread + conv.output_padding[axis] - (is_stated ? stated[axis] : scaled_size);
    split_padding(window, axis, std::max<int64_t>(excess, 0), padding);
    conv.output_padding[axis] -= std::min<int64_t>(excess, 0);
  }
  if (window.end_padding == window.padding) window.end_padding.reset();
}

void convert_conv_transpose(const NodeContext& step) {
  const Shape kernel = kernel_of_weight(step);
  const ValueId input = image_layer(step, kernel.size());
  const Shape sample = step.draft()[input].output;
  if (step.shape(1)[0] != sample[0]) throw Error("its weight is not for its input's channels");
  const int64_t groups = step.integer("group", 1);
  ConvTranspose3d conv{element_count({step.shape(1)[1], groups}), read_window(step, kernel), has_bias(step), groups,
                       window_setting(step, "output_padding", kernel.size(), 0)[0]};
  pad_to_output_size(step, sample, conv);
  if (kernel.size() == 3) return give_convolved(step, conv, input);
  const Window::Pair more{conv.output_padding[1], conv.output_padding[2]};
  give_convolved(step, ConvTranspose{conv.channels, flat_window(conv.window, kernel.size()), conv.bias, groups, more},
                 input);
}

template <bool IsMax>
void convert_pool(const NodeContext& step) {
  const Shape kernel = step.integers("kernel_shape");
  const ValueId input = image_layer(step, kernel.size());
  const Window3d window = read_sliding_window(step, kernel, step.draft()[input].output);
  const bool is_padded = window.padding != Triple{} || window.padding_after() != Triple{};
  const bool count_padding = !is_padded || step.integer("count_include_pad", 0) != 0;
  Op pool = IsMax ? Op(MaxPool3d{.window = window}) : Op(AvgPool3d{.window = window, .count_padding = count_padding});
  if (kernel.size() < 3) {
    const Window flat = flat_window(window, kernel.size());
    pool = IsMax ? Op(MaxPool{.window = flat}) : Op(AvgPool{.window = flat, .count_padding = count_padding});
  }
  give_image(step, step.draft().add(pool, {input}));
  step.give(Unusable{"it reads a pool's indices"}, 1);
}

enum class Reduction : uint8_t { Mean, Max, Sum };

template <Reduction Kind>
void convert_reduction(const NodeContext& step) {
  if (const auto maximum = Kind == Reduction::Max ? masked_max(step) : std::nullopt) return step.give(*maximum);
  const Axes reduced = reduced_axes(step);
  TensorView flow = step.flow(0);
  if (!reduced.empty() && reduced[0] == 0) step.require_single_sample();
  const int64_t count = element_count(sizes_along(flow.shape, reduced));
  if (count > 1) {
    const Window whole{.form = WindowForm::Whole};
    flow = with_channels(step.draft(), flow, without(flow.order, reduced));
    flow.value = step.draft().add(Kind == Reduction::Max ? Op(MaxPool{.window = whole}) : Op(AvgPool{.window = whole}),
                                  {flow.value});
    for (const int64_t axis : reduced) flow.shape[axis] = 1;
  }
  flow = reduction_result(step, flow);
  step.give(Kind == Reduction::Sum ? scaled(step, flow, static_cast<double>(count)) : flow);
}

}  // namespace

Axes reduced_axes(const NodeContext& step) {
  const size_t rank = step.shape(0).size();
  if (step.node().op.starts_with("Global")) return axes_between(2, rank);
  Axes axes = NodeContext::axes(step.list("axes", 1).value_or(Axes()), rank);
  if (axes.empty() && step.integer("noop_with_empty_axes", 0) == 0) return axes_between(0, rank);
  std::ranges::sort(axes);
  return axes;
}

TensorView reduction_result(const NodeContext& step, const TensorView& flow) {
  if (step.integer("keepdims", 1) != 0) return flow;
  const Axes kept = without(axes_between(0, flow.rank()), reduced_axes(step));
  return reshaped(step.draft(), flow, sizes_along(flow.shape, kept));
}

std::vector<Rule> window_rules() {
  constexpr std::string_view kReducing = "axes keepdims noop_with_empty_axes";
  return {
      {"Conv", "auto_pad dilations group kernel_shape pads strides", convert_conv},
      {"ConvTranspose", "auto_pad dilations group kernel_shape output_padding output_shape pads strides",
       convert_conv_transpose},
      {"MaxPool", "auto_pad ceil_mode dilations kernel_shape pads storage_order strides", convert_pool<true>},
      {"AveragePool", "auto_pad ceil_mode count_include_pad dilations kernel_shape pads strides", convert_pool<false>},
      {"GlobalAveragePool", "", convert_reduction<Reduction::Mean>},
      {"GlobalMaxPool", "", convert_reduction<Reduction::Max>},
      {"ReduceMean", kReducing, convert_reduction<Reduction::Mean>},
      {"ReduceMax", kReducing, convert_reduction<Reduction::Max>},
      {"ReduceSum", kReducing, convert_reduction<Reduction::Sum>},
  };
}

}  // namespace convoy::onnx_import
