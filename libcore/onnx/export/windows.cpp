#include <algorithm>
#include <limits>
#include <numeric>

#include "onnx/export/ops.h"

namespace convoy::onnx_export {
namespace {

/// How a window slides along one axis of its input.
///
/// ONNX's ceil_mode is never used: opset 17 keeps a last window that starts after the input, which PyTorch drops, and
/// runtimes differ on it. Instead, the end is padded as far as the last window reaches.
struct WindowAxis {
  Window window;
  size_t axis;
  int64_t size;
  int64_t places;

  int64_t kernel() const { return window.kernel[axis]; }
  int64_t stride() const { return window.stride[axis]; }
  int64_t dilation() const { return window.dilation[axis]; }
  int64_t before() const { return window.padding[axis]; }
  int64_t after() const {
    return std::max(window.padding_after()[axis], window.start(axis, places - 1) + window.reach(axis) - size);
  }

  /// How many of the taps at a place an average is divided by.
  int64_t counted_taps(int64_t place, bool count_padding) const {
    const int64_t start = window.start(axis, place);
    const Range counted = count_padding
                              ? Range{start, std::min(start + window.reach(axis), size + window.padding_after()[axis])}
                              : window.covered(axis, place, size);
    return ceil_div(counted.size(), window.dilation[axis]);
  }
};

using Tracks = std::vector<WindowAxis>;

Tracks tracks_of(const Window& window, const Operands& in) {
  Tracks tracks;
  for (size_t axis = window.form == WindowForm::Line ? 1 : 0; axis < 2; ++axis)
    tracks.push_back({window, axis, as_image(in.input_shape)[axis + 1], as_image(in.output_shape)[axis + 1]});
  return tracks;
}

Tracks tracks_of(const Window3d& window, const Operands& in) {
  Tracks tracks;
  for (size_t axis = 0; axis < 3; ++axis)
    tracks.push_back({window.along(axis), 1, in.input_shape[axis + 1], in.output_shape[axis + 1]});
  return tracks;
}

/// A setting's value on each track.
Integers along(const Tracks& tracks, int64_t (WindowAxis::*setting)() const) {
  Integers values;
  for (const WindowAxis& track : tracks) values.push_back((track.*setting)());
  return values;
}

bool is_dilated(const Tracks& tracks) { return std::ranges::max(along(tracks, &WindowAxis::dilation)) > 1; }

/// ONNX Runtime's pools take only padding that is smaller than the kernel, however dilated that is.
bool pool_takes_padding(const Tracks& tracks) {
  return std::ranges::all_of(
      tracks, [](const WindowAxis& track) { return std::max(track.before(), track.after()) < track.kernel(); });
}

Attributes window_attributes(const Tracks& tracks, Integers before, const Integers& after) {
  before.insert(before.end(), after.begin(), after.end());
  Attributes attributes{{"kernel_shape", along(tracks, &WindowAxis::kernel)},
                        {"strides", along(tracks, &WindowAxis::stride)},
                        {"pads", before}};
  if (is_dilated(tracks)) attributes.push_back({"dilations", along(tracks, &WindowAxis::dilation)});
  return attributes;
}

Attributes window_attributes(const Tracks& tracks) {
  return window_attributes(tracks, along(tracks, &WindowAxis::before), along(tracks, &WindowAxis::after));
}

Attributes window_attributes_and(const Tracks& tracks, Attribute more) {
  Attributes attributes = window_attributes(tracks);
  attributes.push_back(std::move(more));
  return attributes;
}

Value global_pool(Builder& out, const char* pool, const char* reduction, const Operands& in) {
  constexpr size_t kMostPooledAxes = 3;  // The most that runtimes accept.
  Integers axes(in.input_shape.size() - 1);
  if (axes.size() <= kMostPooledAxes) return out.apply(pool, {in.input});
  std::iota(axes.begin(), axes.end(), 2);
  return out.apply(reduction, {in.input}, {{"axes", axes}, {"keepdims", 1}});
}

/// The mean of all the window's taps, with zeros outside the input. Opset 17's AveragePool has no dilation.
Value mean_of_all_taps(Builder& out, const Tracks& tracks, const Operands& in) {
  if (!is_dilated(tracks) && pool_takes_padding(tracks))
    return out.apply("AveragePool", {in.input}, window_attributes_and(tracks, {"count_include_pad", 1}));
  const int64_t channels = in.input_shape[0];
  Shape shape{channels, 1};
  for (const WindowAxis& track : tracks) shape.push_back(track.kernel());
  const Value shares = out.filled("shares", shape, 1 / static_cast<float>(pixel_count(shape)));
  return out.apply("Conv", {in.input, shares}, window_attributes_and(tracks, {"group", channels}));
}

/// Rescales a mean to make up for the taps along one axis that it counted, and should not have. `axes` counts that
/// axis and those after it.
Value recounted(Builder& out, const Value& mean, const WindowAxis& track, size_t axes, bool count_padding) {
  const auto factor = [&](int64_t place) {
    return static_cast<float>(track.kernel()) / static_cast<float>(track.counted_taps(place, count_padding));
  };
  if (factor(0) == 1 && factor(track.places - 1) == 1) return mean;
  Shape shape(axes, 1);
  shape[0] = track.places;
  return out.apply("Mul", {mean, out.tabulate("factors", shape, factor)});
}

Value max_pool(Builder& out, const Tracks& tracks, const Operands& in) {
  if (pool_takes_padding(tracks)) return out.apply("MaxPool", {in.input}, window_attributes(tracks));
  const Pad pad{.before = with_batch(0, along(tracks, &WindowAxis::before)),
                .after = with_batch(0, along(tracks, &WindowAxis::after)),
                .value = std::numeric_limits<float>::lowest()};
  const Integers none(tracks.size());
  return out.apply("MaxPool", {translate(out, pad, in)}, window_attributes(tracks, none, none));
}

Value avg_pool(Builder& out, const Tracks& tracks, bool count_padding, const Operands& in) {
  const bool is_padded = std::ranges::any_of(tracks, [](const WindowAxis& track) { return track.window.is_padded(); });
  if (!(count_padding && is_padded) && !is_dilated(tracks) && pool_takes_padding(tracks))
    return out.apply("AveragePool", {in.input}, window_attributes_and(tracks, {"count_include_pad", 0}));

  Value mean = mean_of_all_taps(out, tracks, in);
  for (size_t i = 0; i < tracks.size(); ++i) mean = recounted(out, mean, tracks[i], tracks.size() - i, count_padding);
  return mean;
}

/// ONNX takes only an output padding that is less than the stride. The adjoint has moved the rest into its padding.
template <typename Transposed>
Value transposed_conv(Builder& out, const Transposed& op, const Operands& in) {
  const Tracks tracks = tracks_of(op.window, in);
  const auto cut = op.adjoint(in.input_shape).window.padding_after();
  Integers after;
  Integers more;
  for (size_t axis = cut.size() - tracks.size(); axis < cut.size(); ++axis) {
    after.push_back(cut[axis]);
    more.push_back(op.output_padding[axis] + cut[axis] - op.window.padding_after()[axis]);
  }
  Attributes attributes = window_attributes(tracks, along(tracks, &WindowAxis::before), after);
  attributes.push_back({"output_padding", more});
  attributes.push_back({"group", op.groups});
  return out.apply("ConvTranspose", in.all(), attributes);
}

}  // namespace

Value translate(Builder& out, const Conv& op, const Operands& in) {
  return out.apply("Conv", in.all(), window_attributes_and(tracks_of(op.window, in), {"group", op.groups}));
}

Value translate(Builder& out, const Conv3d& op, const Operands& in) {
  return out.apply("Conv", in.all(), window_attributes_and(tracks_of(op.window, in), {"group", op.groups}));
}

Value translate(Builder& out, const ConvTranspose& op, const Operands& in) { return transposed_conv(out, op, in); }
Value translate(Builder& out, const ConvTranspose3d& op, const Operands& in) { return transposed_conv(out, op, in); }

Value translate(Builder& out, const MaxPool& op, const Operands& in) {
  if (op.window.form == WindowForm::Whole) return global_pool(out, "GlobalMaxPool", "ReduceMax", in);
  return max_pool(out, tracks_of(op.window, in), in);
}

Value translate(Builder& out, const MaxPool3d& op, const Operands& in) {
  return max_pool(out, tracks_of(op.window, in), in);
}

Value translate(Builder& out, const AvgPool& op, const Operands& in) {
  if (op.window.form == WindowForm::Whole) return global_pool(out, "GlobalAveragePool", "ReduceMean", in);
  return avg_pool(out, tracks_of(op.window, in), op.count_padding, in);
}

Value translate(Builder& out, const AvgPool3d& op, const Operands& in) {
  return avg_pool(out, tracks_of(op.window, in), op.count_padding, in);
}

}  // namespace convoy::onnx_export
