#include "data/image/augmentation.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>

#include "base/text.h"

namespace convoy {
namespace {

// torchvision's defaults.
constexpr double kLeastCropArea = 0.08;
constexpr double kWidestCropRatio = 4.0 / 3;
constexpr uint64_t kCropAttempts = 10;

enum AugmentationStream : uint8_t { kResizedCropStream, kShiftStream, kFlipStream };

/// A random integer from 0 to `most`, inclusive.
int64_t draw_up_to(RandomKey key, uint64_t counter, int64_t most) {
  return static_cast<int64_t>(key.bits(counter) % static_cast<uint64_t>(most + 1));
}

Region region_at(int64_t top, int64_t left, ImageSize size) {
  return {{top, top + size.height}, {left, left + size.width}};
}

Region draw_region(RandomKey key, ImageSize size, double least_area) {
  for (uint64_t attempt = 0; attempt < kCropAttempts; ++attempt) {
    const RandomKey draws = key.with(attempt);
    const double area = static_cast<double>(size.pixels()) * std::lerp(least_area, 1.0, draws.uniform(0));
    const double ratio = std::pow(kWidestCropRatio, 2 * draws.uniform(1) - 1);
    const ImageSize crop{std::llrint(std::sqrt(area / ratio)), std::llrint(std::sqrt(area * ratio))};
    if (crop.pixels() == 0 || crop.height > size.height || crop.width > size.width) continue;
    return region_at(draw_up_to(draws, 2, size.height - crop.height), draw_up_to(draws, 3, size.width - crop.width),
                     crop);
  }
  // Fall back to the largest centre crop whose aspect ratio is allowed.
  const auto longest_beside = [](int64_t side) { return std::llrint(static_cast<double>(side) * kWidestCropRatio); };
  const ImageSize crop{std::min<int64_t>(size.height, longest_beside(size.width)),
                       std::min<int64_t>(size.width, longest_beside(size.height))};
  return region_at((size.height - crop.height) / 2, (size.width - crop.width) / 2, crop);
}

/// Value i becomes what value i + `by` was, or zero if there is none.
void shift_values(float* values, int64_t count, int64_t by) {
  const int64_t lost = std::abs(by);
  const int64_t kept = count - lost;
  std::memmove(by < 0 ? values + lost : values, by < 0 ? values : values + lost, kept * sizeof(float));
  std::fill_n(by < 0 ? values : values + kept, lost, 0.0F);
}

/// Reverses the order of `count` runs of `run` values each.
void reverse_runs(float* values, int64_t count, int64_t run) {
  if (run == 1) return std::reverse(values, values + count);
  for (int64_t i = 0; i < count / 2; ++i)
    std::swap_ranges(values + i * run, values + (i + 1) * run, values + (count - 1 - i) * run);
}

void add_augmentation(std::string_view item, Augmentation& augmentation) {
  const std::vector<std::string_view> fields = split(item, ':');
  const auto mistake = [&](const char* problem, const char* hint) {
    return usage_error(fmt::format("--augment {} {}", in_quotes(item), problem), hint);
  };
  if (item == "hflip") {
    augmentation.flips_columns = true;
  } else if (item == "vflip") {
    augmentation.flips_rows = true;
  } else if (item == "dflip") {
    augmentation.flips_slices = true;
  } else if (fields[0] == "crop") {
    augmentation.padding = fields.size() == 2 ? parse_integer(fields[1]).value_or(0) : 0;
    if (augmentation.padding < 1) throw mistake("needs a padding of 1 pixel or more", "write it as crop:4");
  } else if (fields[0] == "resized-crop") {
    const double area = fields.size() == 1 ? kLeastCropArea : parse_number(fields[1]).value_or(0);
    if (fields.size() > 2 || area <= 0 || area > 1)
      throw mistake("needs a least share of the area, above 0 and up to 1", "write it as resized-crop:0.5");
    augmentation.least_crop_area = area;
  } else {
    throw mistake("is not an augmentation",
                  "list any of hflip, vflip, dflip, crop:PAD and resized-crop[:MIN], with commas");
  }
}

}  // namespace

Framing Augmentation::resized_crop(RandomKey draws, ImageSize size, ImageSize wanted) const {
  return {.resized = wanted,
          .size = wanted,
          .region = draw_region(draws.with(kResizedCropStream), size, least_crop_area.value())};
}

void Augmentation::shift_and_flip(RandomKey draws, ImageSize size, int64_t channels, float* pixels) const {
  const int64_t row_values = size.width * channels;
  if (padding > 0) {
    const auto offset = [&](uint64_t axis) {
      return draw_up_to(draws.with(kShiftStream), axis, 2 * padding) - padding;
    };
    shift_values(pixels, size.height * row_values, offset(0) * row_values);
    const int64_t across = offset(1) * channels;
    for (int64_t y = 0; y < size.height; ++y) shift_values(pixels + y * row_values, row_values, across);
  }
  crop(draws, Box::of({1, size.height, size.width}), 2).flip(pixels, channels);
}

Crop Augmentation::crop(RandomKey draws, const Box& box, size_t axes) const {
  Crop drawn{box, box.extent()};
  const auto move = [&](size_t axis, Range to) {
    drawn.box.axes[axis] = {drawn.box.axes[axis].begin + to.begin, drawn.box.axes[axis].begin + to.end};
  };
  if (least_crop_area) {
    const Region region = draw_region(draws.with(kResizedCropStream), {drawn.size[1], drawn.size[2]}, *least_crop_area);
    move(1, region.rows);
    move(2, region.columns);
  }
  const std::array may_flip{flips_slices, flips_rows, flips_columns};
  for (size_t axis = 3 - axes; axis < 3; ++axis) {
    const uint64_t counter = (axis + 2) % 3;  // rows, columns and then slices
    const int64_t shift = draw_up_to(draws.with(kShiftStream), counter, 2 * padding) - padding;
    move(axis, {shift, shift + drawn.box.axes[axis].size()});
    drawn.flips[axis] = may_flip[axis] && draws.with(kFlipStream).uniform(counter) < 0.5;
  }
  return drawn;
}

void Augmentation::check_suits(const Shape& shape) const {
  const size_t axes = shape.size() - 1;
  const char* misfit = least_crop_area && axes != 2 ? "resized-crop is for images"
                       : flips_slices && axes < 3   ? "dflip is for volumes"
                       : flips_rows && axes < 2     ? "vflip is for images and volumes"
                                                    : nullptr;
  if (misfit != nullptr)
    throw usage_error(fmt::format("--augment {}, but the network takes {}", misfit, shape_text(shape)), "leave it out");
  const std::span sizes = std::span(shape).subspan(1);
  if (padding < std::ranges::min(sizes)) return;
  throw usage_error(fmt::format("--augment crop:{} could move a {} {} out of sight", padding, fmt::join(sizes, "x"),
                                axes == 2 ? "image" : "sample"),
                    "the number is the padding, as in crop:4; --image-size or --patch sets the size");
}

void Crop::take_nearest(const float* region, int64_t channels, float* pixels) const {
  const auto nearest = [&](size_t axis, int64_t place) {
    return (2 * place + 1) * box.axes[axis].size() / (2 * size[axis]);
  };
  for (int64_t row = 0; row < size[1]; ++row) {
    const float* source = region + nearest(1, row) * box.axes[2].size() * channels;
    for (int64_t column = 0; column < size[2]; ++column)
      pixels = std::copy_n(source + nearest(2, column) * channels, channels, pixels);
  }
}

void Crop::flip(float* pixels, int64_t channels) const {
  const int64_t values = pixels_in(size) * channels;
  int64_t run = values;
  for (size_t axis = 0; axis < 3; ++axis) {
    for (int64_t first = 0; flips[axis] && first < values; first += run)
      reverse_runs(pixels + first, size[axis], run / size[axis]);
    run /= size[axis];
  }
}

Augmentation parse_augmentation(const std::string& text) {
  Augmentation augmentation;
  if (text == "none") return augmentation;
  std::set<std::string_view> names;
  for (const std::string_view item : split(text, ',')) {
    add_augmentation(trim(item), augmentation);
    const std::string_view name = split(trim(item), ':')[0];
    if (!names.insert(name).second) throw usage_error(fmt::format("--augment has {} twice", name), "give it once");
  }
  return augmentation;
}

}  // namespace convoy
