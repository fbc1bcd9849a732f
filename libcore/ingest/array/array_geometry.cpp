#include "ingest/array/array_geometry.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "ingest/array/fortran_order.h"

namespace convoy {
namespace {

constexpr int64_t kMostUsualChannels = 4;

/// Empty if the layout has another number of axes.
std::vector<ArrayGeometry> geometry_in_layout(const Shape& shape, Layout layout) {
  const std::string axes = kLayoutNames.name(layout);
  if (axes.size() != shape.size()) return {};
  const auto size = [&](char axis) { return axes.find(axis) == std::string::npos ? 1 : shape[axes.find(axis)]; };
  return {{size('n'), {size('c'), size('h'), size('w')}, axes.ends_with("chw") && size('c') > 1, axes[0] == 'n'}};
}

bool is_shape_like(const Shape& shape, const Schema& like) {
  return like.input().has_mixed_sizes() ? shape.size() == 3 && shape[0] == like.input().channels()
                                        : shape == like.input().shape;
}

/// Grey images are accepted where --like has colour ones, but that does not decide the layout.
bool serves_like(const Shape& shape, const Schema& like) {
  const bool is_grey_for_colour =
      like.input().has_mixed_sizes() && like.input().channels() == 3 && shape.size() == 3 && shape[0] == 1;
  return is_grey_for_colour || is_shape_like(shape, like);
}

/// The layouts that the array's shape alone allows.
std::vector<ArrayGeometry> usual_geometries(const Shape& shape) {
  if (shape.empty() || shape.size() > 4) return {};
  if (shape.size() <= 2) return {{shape[0], {shape.size() == 2 ? shape[1] : 1}}};
  if (shape.size() == 3) return geometry_in_layout(shape, Layout::Nhw);
  const ArrayGeometry first = geometry_in_layout(shape, Layout::Nchw)[0];
  const ArrayGeometry last = geometry_in_layout(shape, Layout::Nhwc)[0];
  if ((shape[1] <= kMostUsualChannels) == (shape[3] <= kMostUsualChannels)) return {first, last};
  return {shape[1] <= kMostUsualChannels ? first : last};
}

/// The ways to read an array. If some give the shape of --like, only those are returned.
std::vector<ArrayGeometry> possible_geometries(const Shape& shape, const ShardOptions& options) {
  if (options.layout) return geometry_in_layout(shape, *options.layout);
  std::vector<ArrayGeometry> alike;
  for (const Layout layout : {Layout::Nhw, Layout::Nchw, Layout::Nhwc, Layout::Hw, Layout::Chw, Layout::Hwc}) {
    for (const ArrayGeometry& geometry : geometry_in_layout(shape, layout)) {
      if (!options.like || !is_shape_like(geometry.shape, *options.like)) continue;
      if (alike.empty() || alike[0].channels_first != geometry.channels_first) alike.push_back(geometry);
    }
  }
  return alike.empty() ? usual_geometries(shape) : alike;
}

}  // namespace

ArrayGeometry geometry_of(const std::string& name, const Shape& shape, const ShardOptions& options) {
  if (shape.empty() || shape.size() > 4) {
    throw Error(fmt::format("{} has the shape {}, and samples need 1 to 4 dimensions", name, shape_text(shape)),
                "reshape it to [samples, features] or [samples, channels, height, width]");
  }
  const std::vector<ArrayGeometry> possible = possible_geometries(shape, options);
  if (possible.empty()) {
    const std::string axes = kLayoutNames.name(*options.layout);
    throw usage_error(
        fmt::format("--layout {} has {} axes, but {} has the shape {}", axes, axes.size(), name, shape_text(shape)),
        "give a layout with a letter for each axis");
  }
  check_shape_is_like(name, possible[0].shape, options);
  if (possible.size() > 1) {
    throw usage_error(
        fmt::format("{} has the shape {}, so its channels could come first or last", name, shape_text(shape)),
        fmt::format("say which with --layout {0}chw or --layout {0}hwc", shape.size() == 4 ? "n" : ""));
  }
  return possible[0];
}

bool could_hold_samples(const Shape& shape, const ShardOptions& options, std::optional<int64_t> samples) {
  return std::ranges::any_of(possible_geometries(shape, options), [&](const ArrayGeometry& geometry) {
    return (!options.like || serves_like(geometry.shape, *options.like)) &&
           (!samples || !geometry.has_sample_axis || geometry.samples == *samples);
  });
}

void check_shape_is_like(const std::string& name, const Shape& sample_shape, const ShardOptions& options) {
  if (!options.like || serves_like(sample_shape, *options.like)) return;
  throw Error(fmt::format("{} has samples of shape {}, but those of --like have {}", name, shape_text(sample_shape),
                          shape_text(options.like->input().shape)),
              "check that these belong together, or reshape the array; a list of pixels needs --coordinates");
}

void move_channels_last(ByteView planes, const Schema& schema, Bytes& pixels) {
  const int64_t width = size_of(schema.input().dtype);
  const int64_t channels = schema.input().channels();
  const int64_t area = element_count(schema.input().shape) / channels;
  pixels.resize(planes.size());
  transpose_elements(planes.data(), area * width, channels, area, width, pixels.data(), channels * width);
}

}  // namespace convoy
