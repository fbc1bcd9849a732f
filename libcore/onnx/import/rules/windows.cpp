// Convolutions, pools, and the reductions that are pools.

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "onnx/import/rules/rules.h"

namespace convoy::onnx_import {
namespace {

void check_window_rank(size_t rank) {
  if (rank != 1 && rank != 2) throw Error(fmt::format("{}-D windows", rank));
}

/// A list of `rank` settings, from `first`, as {height, width}.
Window::Pair pair_of(const std::vector<int64_t>& list, size_t first, size_t rank, int64_t neutral) {
  return {rank == 2 ? list[first] : neutral, list[first + rank - 1]};
}

void pad_to_same_size(Window& window, const Shape& sample, bool more_after) {
  const Shape image = as_image(sample);
  window.end_padding.emplace();
  for (size_t axis = 0; axis < 2; ++axis) {
    const int64_t size = image[axis + 1];
    const int64_t last_start = (ceil_div(size, window.stride[axis]) - 1) * window.stride[axis];
    const int64_t total = std::max<int64_t>(0, last_start + window.reach(axis) - size);
    window.padding[axis] = more_after ? total / 2 : total - total / 2;
    (*window.end_padding)[axis] = total - window.padding[axis];
  }
}

Window read_window(const NodeContext& step, const Shape& kernel, const Shape& sample) {
  const size_t rank = kernel.size();
  const auto setting = [&](const char* name, size_t count, int64_t least) {
    std::vector<int64_t> list = step.integers(name, std::vector<int64_t>(count, least));
    if (list.size() == count && std::ranges::min(list) >= least && std::ranges::max(list) <= kLargestWindow)
      return list;
    throw Error(fmt::format("{} = {}", name, shape_text(list)));
  };
  if (std::ranges::min(kernel) < 1 || std::ranges::max(kernel) > kLargestWindow)
    throw Error("a kernel of " + shape_text(kernel));
  Window window{.kernel = pair_of(kernel, 0, rank, 1),
                .stride = pair_of(setting("strides", rank, 1), 0, rank, 1),
                .dilation = pair_of(setting("dilations", rank, 1), 0, rank, 1),
                .form = rank == 1 ? WindowForm::Line : WindowForm::Plane};
  const std::string padding = step.text("auto_pad", "NOTSET");
  if (padding == "SAME_UPPER" || padding == "SAME_LOWER") {
    pad_to_same_size(window, sample, padding == "SAME_UPPER");
  } else if (padding == "NOTSET" || padding.empty()) {
    const std::vector<int64_t> pads = setting("pads", 2 * rank, 0);
    window.padding = pair_of(pads, 0, rank, 0);
    window.end_padding = pair_of(pads, rank, rank, 0);
    window.ceil_mode = step.integer("ceil_mode", 0) != 0;
  } else if (padding != "VALID") {
    throw Error("auto_pad = " + in_quotes(padding));
  }
  if (window.end_padding == window.padding) window.end_padding.reset();
  return window;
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

void convert_conv(const NodeContext& step) {
  const Array& weight = step.weights(1);
  const Shape kernel = sizes_along(weight.shape, axes_between(2, weight.shape.size()));
  if (step.integers("kernel_shape", kernel) != kernel) throw Error("kernel_shape is not that of its weight");
  const ValueId input = image_layer(step, kernel.size());
  const Conv conv{.channels = weight.shape[0],
                  .window = read_window(step, kernel, step.draft()[input].output),
                  .bias = has_bias(step),
                  .groups = step.integer("group", 1)};
  std::map<Role, Array> tensors{{Role::Weight, weight}};
  if (conv.bias) tensors.emplace(Role::Bias, step.weights(2));
  give_image(step, step.draft().add(conv, {input}, std::move(tensors)));
}

template <bool IsMax>
void convert_pool(const NodeContext& step) {
  const Shape kernel = step.integers("kernel_shape");
  const ValueId input = image_layer(step, kernel.size());
  const Window window = read_window(step, kernel, step.draft()[input].output);
  const AvgPool mean{.window = window,
                     .count_padding = !window.is_padded() || step.integer("count_include_pad", 0) != 0};
  give_image(step, step.draft().add(IsMax ? Op(MaxPool{.window = window}) : Op(mean), {input}));
  step.give(Unusable{"it reads a pool's indices"}, 1);
}

enum class Reduction : uint8_t { Mean, Max, Sum };

template <Reduction Kind>
void convert_reduction(const NodeContext& step) {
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
  if (step.integer("keepdims", 1) == 0)
    flow = reshaped(step.draft(), flow, sizes_along(flow.shape, without(axes_between(0, flow.rank()), reduced)));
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

std::vector<Rule> window_rules() {
  constexpr std::string_view kReducing = "axes keepdims noop_with_empty_axes";
  return {
      {"Conv", "auto_pad dilations group kernel_shape pads strides", convert_conv},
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
