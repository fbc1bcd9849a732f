#include "ingest/array/array_geometry.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/io/console.h"
#include "base/text.h"
#include "ingest/array/fortran_order.h"
#include "ingest/array/signal_layout.h"

namespace convoy {
namespace {

constexpr size_t kMostArrayAxes = 5;
constexpr int64_t kMostUsualChannels = 4;
/// An axis of this size is hardly one of channels.
constexpr int64_t kShortestUsualSide = 24;

using Geometries = std::vector<ArrayGeometry>;

/// Leaves out the layouts that have another number of axes.
Geometries geometries_in(const Shape& shape, const std::vector<Layout>& layouts) {
  Geometries geometries;
  for (const Layout layout : layouts) {
    const std::string axes = kLayoutNames.name(layout);
    if (axes.size() != shape.size()) continue;
    ArrayGeometry geometry{.shape = {1}, .has_sample_axis = axes[0] == 'n', .layout = layout};
    for (size_t i = 0; i < axes.size(); ++i) {
      if (axes[i] == 'n') {
        geometry.samples = shape[i];
      } else if (axes[i] == 'c') {
        geometry.shape[0] = shape[i];
      } else {
        geometry.shape.push_back(shape[i]);
      }
    }
    geometry.channels_first = geometry.shape[0] > 1 && axes.back() != 'c';
    geometries.push_back(std::move(geometry));
  }
  return geometries;
}

bool is_shape_like(const Shape& shape, const InputForm& like) {
  const bool takes_any_extent = like.has_mixed_sizes() || like.kind == InputKind::Raster;
  return takes_any_extent ? shape.size() == like.shape.size() && shape[0] == like.channels() : shape == like.shape;
}

/// Grey images are accepted where --like has colour ones, but that does not decide the layout.
bool serves_like(const Shape& shape, const InputForm& like) {
  const bool is_grey_for_colour = like.shape == Shape{3, 0, 0} && shape.size() == 3 && shape[0] == 1;
  return is_grey_for_colour || is_shape_like(shape, like);
}

void check_serves_like(const std::string& name, const Shape& sample_shape, const InputForm* like) {
  if (like == nullptr || serves_like(sample_shape, *like)) return;
  throw Error(fmt::format("{} has samples of shape {}, but those of --like have {}", name, shape_text(sample_shape),
                          shape_text(like->shape)),
              "check that these belong together, or reshape the array; a list of pixels needs --coordinates");
}

/// The layouts that the array's shape alone allows.
Geometries usual_geometries(const Shape& shape) {
  using enum Layout;
  if (shape.empty() || shape.size() > kMostArrayAxes) return {};
  if (shape.size() <= 2) return {{shape[0], {shape.size() == 2 ? shape[1] : 1}}};
  if (shape.size() == 3) return geometries_in(shape, {Nhw});
  const int64_t first = shape[1];
  const int64_t last = shape.back();
  if ((first <= kMostUsualChannels) != (last <= kMostUsualChannels))
    return first < last ? geometries_in(shape, {Nchw, Ncdhw}) : geometries_in(shape, {Nhwc, Ndhwc});
  if (first <= kMostUsualChannels) return geometries_in(shape, {Nchw, Nhwc, Ncdhw, Ndhwc});
  if (shape.size() == kMostArrayAxes) {
    if ((first < kShortestUsualSide) == (last < kShortestUsualSide)) return geometries_in(shape, {Ncdhw, Ndhwc});
    return geometries_in(shape, {first < last ? Ncdhw : Ndhwc});
  }
  const bool is_volume = std::min(first, last) >= kShortestUsualSide || (first == last && first == shape[2]);
  return is_volume ? geometries_in(shape, {Ndhw}) : geometries_in(shape, {Nchw, Nhwc, Ndhw});
}

Geometries geometries_like(const Shape& shape, const InputForm& like) {
  std::vector<Layout> layouts;
  for (size_t i = 0; i < kLayoutNames.words.size(); ++i) layouts.push_back(static_cast<Layout>(i));
  Geometries alike = geometries_in(shape, layouts);
  std::erase_if(alike, [&](const ArrayGeometry& geometry) { return !is_shape_like(geometry.shape, like); });
  // A last axis of size 1 is one of channels, rather than a width.
  const auto is_flat = [](const ArrayGeometry& geometry) { return geometry.shape.back() == 1; };
  if (!std::ranges::all_of(alike, is_flat)) std::erase_if(alike, is_flat);
  const bool channels_first = !alike.empty() && alike[0].channels_first;
  if (!alike.empty()) {
    const auto is_same = [&](const ArrayGeometry& geometry) { return geometry.channels_first == channels_first; };
    alike.erase(std::remove_if(alike.begin() + 1, alike.end(), is_same), alike.end());
  }
  return alike;
}

bool fits_targets(const ArrayGeometry& input, const LayoutClues& clues) {
  const std::optional<ArrayGeometry> target = pixel_target_geometry(clues.target, input);
  return target && (!clues.is_mask || target->shape[0] == 1);
}

/// Whether the targets have a value for each pixel, whatever the layout of the samples, which have the shape `shape`.
bool has_pixel_targets(const Shape& shape, const LayoutClues& clues) {
  return !clues.target.empty() && spans_pixels(clues.target, clues.target[0] == shape[0]);
}

/// Keeps the geometries whose extent the targets have, if there are any.
Geometries narrow_by_targets(Geometries geometries, const Shape& shape, const LayoutClues& clues) {
  if (!has_pixel_targets(shape, clues)) return geometries;
  const auto misfits = [&](const ArrayGeometry& geometry) { return !fits_targets(geometry, clues); };
  if (std::ranges::all_of(geometries, misfits)) {
    const Geometries single = geometries_in(shape, {Layout::Chw, Layout::Cdhw});
    const bool is_single = clues.like == nullptr && clues.target.size() < shape.size() && !single.empty();
    return is_single && !misfits(single[0]) ? single : geometries;
  }
  std::erase_if(geometries, misfits);
  return geometries;
}

Error ambiguous_layout(const std::string& name, const Shape& shape, const Geometries& possible,
                       const LayoutClues& clues) {
  std::vector<std::string> choices;
  for (const ArrayGeometry& geometry : possible) {
    choices.push_back(fmt::format("{}{} for samples of {}", clues.option, kLayoutNames.name(geometry.layout.value()),
                                  shape_text(geometry.shape)));
  }
  return usage_error(
      fmt::format("{} has the shape {}, so its channels could come first or last{}", name, shape_text(shape),
                  possible.size() > 2 ? ", or it could hold volumes" : ""),
      fmt::format("{}: {}",
                  clues.like != nullptr ? "--like has this shape either way, so repeat the layout that its data had"
                                        : "say which",
                  fmt::join(choices, "; or ")));
}

/// Looks at the values of what may be grey images, and says what was assumed where another reading is plausible.
ArrayGeometry settle_guess(ArrayReader& array, const ArrayGeometry& guess, const LayoutClues& clues) {
  const Shape& shape = array.shape();
  const auto say = [&](const ArrayGeometry& chosen, const char* noun, const std::string& others) {
    note(fmt::format("{}: reading {} as {} of shape {} ({}{}); {}", array.name(), shape_text(shape),
                     count_text(chosen.samples, noun), shape_text(chosen.shape), clues.option,
                     kLayoutNames.name(chosen.layout.value()), others));
    return chosen;
  };
  const bool has_fitting_targets = has_pixel_targets(shape, clues) && fits_targets(guess, clues);
  if (guess.layout == Layout::Ndhw && !has_fitting_targets)
    return say(guess, "volume", fmt::format("for images, pass {0}nchw or {0}nhwc", clues.option));
  if (guess.layout != Layout::Nhw) return guess;
  if (const std::optional<Layout> layout = signal_layout(array)) {
    const ArrayGeometry signals = geometries_in(shape, {*layout})[0];
    if (!has_fitting_targets || fits_targets(signals, clues)) {
      return say(signals, "signal",
                 fmt::format("each channel gets its own scale; for grey images, pass {}nhw", clues.option));
    }
  }
  if (has_fitting_targets && clues.target == shape)
    return say(guess, "image", fmt::format("if the file is one volume, pass {}dhw", clues.option));
  if (is_floating(array.header().dtype) && shape[1] != shape[2]) {
    return say(guess, "grey image",
               fmt::format("all values get one scale; if an axis holds features, pass {0}nlc or {0}ncl", clues.option));
  }
  return guess;
}

}  // namespace

LayoutClues clues_of_only_input(const ShardOptions& options) {
  return {options.layout, options.like ? &options.like->input() : nullptr};
}

std::vector<ArrayGeometry> possible_geometries(const Shape& shape, const LayoutClues& clues) {
  if (clues.layout) return geometries_in(shape, {*clues.layout});
  const Geometries alike = clues.like != nullptr ? geometries_like(shape, *clues.like) : Geometries();
  return narrow_by_targets(alike.empty() ? usual_geometries(shape) : alike, shape, clues);
}

ArrayGeometry geometry_of(ArrayReader& array, const LayoutClues& clues) {
  const std::string& name = array.name();
  const Shape& shape = array.shape();
  if (shape.empty() || shape.size() > kMostArrayAxes) {
    throw Error(fmt::format("{} has the shape {}, and samples need 1 to 5 dimensions", name, shape_text(shape)),
                "reshape it to [samples, features], or to [samples, channels] and then up to three sizes");
  }
  const Geometries possible = possible_geometries(shape, clues);
  if (possible.empty()) {
    const std::string axes = kLayoutNames.name(clues.layout.value());
    throw usage_error(fmt::format("{}{} has {} axes, but {} has the shape {}", clues.option, axes, axes.size(), name,
                                  shape_text(shape)),
                      "give a layout with a letter for each axis");
  }
  check_serves_like(name, possible[0].shape, clues.like);
  if (possible.size() > 1) throw ambiguous_layout(name, shape, possible, clues);
  return clues.layout || clues.like != nullptr ? possible[0] : settle_guess(array, possible[0], clues);
}

bool could_hold_samples(const Shape& shape, const LayoutClues& clues, std::optional<int64_t> samples) {
  return std::ranges::any_of(possible_geometries(shape, clues), [&](const ArrayGeometry& geometry) {
    return (clues.like == nullptr || serves_like(geometry.shape, *clues.like)) &&
           (!samples || !geometry.has_sample_axis || geometry.samples == *samples);
  });
}

std::optional<ArrayGeometry> pixel_target_geometry(const Shape& target, const ArrayGeometry& input) {
  const Shape extent(input.shape.begin() + 1, input.shape.end());
  if (!input.layout || element_count(extent) <= 1 || target.empty()) return std::nullopt;
  Shape rest = target;
  if (input.has_sample_axis || rest.size() == extent.size() + 2) {
    if (rest[0] != input.samples) return std::nullopt;
    rest.erase(rest.begin());
  }
  ArrayGeometry geometry = input;
  if (rest == extent) rest.push_back(1);
  if (rest.size() != extent.size() + 1) return std::nullopt;
  const bool fits_first = std::equal(extent.begin(), extent.end(), rest.begin() + 1);
  const bool fits_last = std::equal(extent.begin(), extent.end(), rest.begin());
  if (!fits_first && !fits_last) return std::nullopt;
  const bool is_first = fits_first && (!fits_last || !kLayoutNames.name(*input.layout).ends_with('c'));
  geometry.shape[0] = is_first ? rest.front() : rest.back();
  geometry.channels_first = is_first && geometry.shape[0] > 1;
  return geometry.shape[0] > 0 ? std::optional(geometry) : std::nullopt;
}

bool spans_pixels(const Shape& target, bool has_sample_axis) {
  const auto is_long = [](int64_t size) { return size != 1; };
  return !target.empty() && std::count_if(target.begin() + (has_sample_axis ? 1 : 0), target.end(), is_long) > 1;
}

void check_shape_is_like(const std::string& name, const Shape& sample_shape, const ShardOptions& options) {
  check_serves_like(name, sample_shape, clues_of_only_input(options).like);
}

void move_channels_last(ByteView planes, int64_t channels, DType dtype, Bytes& pixels) {
  const int64_t width = size_of(dtype);
  const int64_t area = std::ssize(planes) / width / channels;
  pixels.resize(planes.size());
  transpose_elements(planes.data(), area * width, channels, area, width, pixels.data(), channels * width);
}

}  // namespace convoy
