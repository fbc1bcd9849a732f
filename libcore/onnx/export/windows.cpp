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
  const Window& window;
  size_t axis;
  int64_t size;
  int64_t places;

  int64_t kernel() const { return window.kernel[axis]; }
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

/// A setting's value on each track.
Integers along(const Tracks& tracks, const Window::Pair& setting) {
  return {setting.end() - std::ssize(tracks), setting.end()};
}

bool is_dilated(const Window& window) { return window.dilation != Window::Pair{1, 1}; }

/// ONNX Runtime's pools take only padding that is smaller than the kernel, however dilated that is.
bool pool_takes_padding(const Tracks& tracks) {
  return std::ranges::all_of(
      tracks, [](const WindowAxis& track) { return std::max(track.before(), track.after()) < track.kernel(); });
}

Attributes window_attributes(const Tracks& tracks, bool padded = true) {
  const Window& window = tracks[0].window;
  Integers pads;
  for (const WindowAxis& track : tracks) pads.push_back(padded ? track.before() : 0);
  for (const WindowAxis& track : tracks) pads.push_back(padded ? track.after() : 0);
  Attributes attributes{
      {"kernel_shape", along(tracks, window.kernel)}, {"strides", along(tracks, window.stride)}, {"pads", pads}};
  if (is_dilated(window)) attributes.push_back({"dilations", along(tracks, window.dilation)});
  return attributes;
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
  const Window& window = tracks[0].window;
  if (!is_dilated(window) && pool_takes_padding(tracks))
    return out.apply("AveragePool", {in.input}, window_attributes_and(tracks, {"count_include_pad", 1}));
  const int64_t channels = in.input_shape[0];
  Shape shape{channels, 1};
  for (const WindowAxis& track : tracks) shape.push_back(track.kernel());
  const Value shares = out.filled("shares", shape, 1 / static_cast<float>(window.area()));
  return out.apply("Conv", {in.input, shares}, window_attributes_and(tracks, {"group", channels}));
}

/// Rescales a mean to make up for the taps along one axis that it counted, and should not have.
Value recounted(Builder& out, const Value& mean, const WindowAxis& track, bool count_padding) {
  const auto factor = [&](int64_t place) {
    return static_cast<float>(track.kernel()) / static_cast<float>(track.counted_taps(place, count_padding));
  };
  if (factor(0) == 1 && factor(track.places - 1) == 1) return mean;
  const Shape shape = track.axis == 0 ? Shape{track.places, 1} : Shape{track.places};
  return out.apply("Mul", {mean, out.tabulate("factors", shape, factor)});
}

}  // namespace

Value translate(Builder& out, const Conv& op, const Operands& in) {
  return out.apply("Conv", in.all(), window_attributes_and(tracks_of(op.window, in), {"group", op.groups}));
}

Value translate(Builder& out, const MaxPool& op, const Operands& in) {
  if (op.window.form == WindowForm::Whole) return global_pool(out, "GlobalMaxPool", "ReduceMax", in);
  const Tracks tracks = tracks_of(op.window, in);
  if (pool_takes_padding(tracks)) return out.apply("MaxPool", {in.input}, window_attributes(tracks));

  Pad pad{.before = {0}, .after = {0}, .value = std::numeric_limits<float>::lowest()};
  for (const WindowAxis& track : tracks) {
    pad.before.push_back(track.before());
    pad.after.push_back(track.after());
  }
  return out.apply("MaxPool", {translate(out, pad, in)}, window_attributes(tracks, false));
}

Value translate(Builder& out, const AvgPool& op, const Operands& in) {
  const Window& window = op.window;
  if (window.form == WindowForm::Whole) return global_pool(out, "GlobalAveragePool", "ReduceMean", in);
  const Tracks tracks = tracks_of(window, in);
  if (!(op.count_padding && window.is_padded()) && !is_dilated(window) && pool_takes_padding(tracks))
    return out.apply("AveragePool", {in.input}, window_attributes_and(tracks, {"count_include_pad", 0}));

  Value mean = mean_of_all_taps(out, tracks, in);
  for (const WindowAxis& track : tracks) mean = recounted(out, mean, track, op.count_padding);
  return mean;
}

}  // namespace convoy::onnx_export
