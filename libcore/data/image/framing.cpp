#include "data/image/framing.h"

#include <algorithm>
#include <cmath>

namespace convoy {
namespace {

/// Halves go to the even number, as in Python.
int64_t round_to_even(double value) { return static_cast<int64_t>(std::nearbyint(value)); }

/// The least size of the same proportions that covers `least`.
ImageSize covering_size(ImageSize size, ImageSize least) {
  if (least.height == least.width) return with_shorter_side(size, least.height);
  const auto height = static_cast<double>(size.height);
  const auto width = static_cast<double>(size.width);
  const double ratio = std::min(height / static_cast<double>(least.height), width / static_cast<double>(least.width));
  return {round_to_even(height / ratio), round_to_even(width / ratio)};
}

}  // namespace

ImageSize Framing::whole_resized(ImageSize image) const {
  if (!region) return resized;
  return {ceil_div(image.height * resized.height, region->rows.size()),
          ceil_div(image.width * resized.width, region->columns.size())};
}

ImageSize with_shorter_side(ImageSize size, int64_t side) {
  if (size.height <= size.width) return {side, side * size.width / size.height};
  return {side * size.height / size.width, side};
}

Framing centre_framing(ImageSize size, ImageSize wanted, double crop_fraction, const ResizeRule& rule) {
  const auto uncropped = [&](int64_t side) {
    constexpr double kLongest = 1e9;  // keeps products of sides in range, whatever a model file says
    return static_cast<int64_t>(std::min(static_cast<double>(side) / crop_fraction, kLongest));
  };
  const ImageSize least{uncropped(wanted.height), uncropped(wanted.width)};
  const ImageSize resized = rule.squashes ? least : covering_size(size, least);
  const auto margin = [&](int64_t spare) {
    return rule.floors_crop ? spare / 2 : round_to_even(static_cast<double>(spare) / 2);
  };
  return {resized, wanted, margin(resized.height - wanted.height), margin(resized.width - wanted.width)};
}

}  // namespace convoy
