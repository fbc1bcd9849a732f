#include "graph/ops/resizing.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "base/error.h"

namespace convoy {
namespace {

// Nearest positions are computed in float, which holds whole numbers up to here.
constexpr int64_t kLongestResizedAxis = int64_t{1} << 24;

template <typename Number>
Number setting_for(const std::vector<Number>& numbers, size_t axis) {
  return numbers[numbers.size() == 1 ? 0 : axis - 1];
}

double rounded_position(double position, ResizeRounding rounding) {
  switch (rounding) {
    case ResizeRounding::Floor: return std::floor(position);
    case ResizeRounding::Ceil: return std::ceil(position);
    case ResizeRounding::RoundPreferFloor: return std::ceil(position - 0.5);
    default: return std::floor(position + 0.5);
  }
}

}  // namespace

std::string Resize::describe() const {
  const bool is_linear = mode == ResizeMode::Linear;
  std::string text = fmt::format("resize {} ", is_linear ? "linear" : "nearest");
  text += size.empty() ? fmt::format("by {}", fmt::join(scale, "x")) : fmt::format("to {}", fmt::join(size, "x"));
  if (coordinates != (is_linear ? ResizeCoordinates::HalfPixel : ResizeCoordinates::Asymmetric))
    text.append(", ").append(kResizeCoordinateNames.name(coordinates));
  if (!is_linear && rounding != ResizeRounding::Floor) text.append(", ").append(kResizeRoundingNames.name(rounding));
  return text;
}

Shape Resize::output_shape(const Shape& input) const {
  if (input.size() < 2 || input.size() > 4)
    throw Error(fmt::format("it needs a signal, an image or a volume, but its input is {}", shape_text(input)));
  if (scale.empty() == size.empty()) throw Error("it needs either a `scale` or a `size`");
  if (const size_t count = scale.size() + size.size(); count != 1 && count != input.size() - 1) {
    throw Error(fmt::format("its {} must be one number, or one for each axis of {} after the channels",
                            size.empty() ? "scale" : "size", shape_text(input)));
  }
  Shape output{input[0]};
  for (size_t axis = 1; axis < input.size(); ++axis) {
    const double length = size.empty() ? std::floor(static_cast<double>(input[axis]) * setting_for(scale, axis))
                                       : static_cast<double>(setting_for(size, axis));
    const bool fits = length >= 1 && length <= kLongestResizedAxis && input[axis] <= kLongestResizedAxis;
    if (!fits) {
      throw Error(fmt::format("it would take an axis of its input, {}, to the size {}", shape_text(input), length),
                  "sizes must be from 1 to 16,777,216");
    }
    output.push_back(static_cast<int64_t>(length));
  }
  return output;
}

std::vector<ResizeSource> Resize::sources(const Shape& input, size_t axis) const {
  using enum ResizeCoordinates;
  const int64_t places = output_shape(input)[axis];
  const auto last = static_cast<double>(input[axis] - 1);
  double step = size.empty() ? 1 / setting_for(scale, axis) : (last + 1) / static_cast<double>(places);
  if (coordinates == AlignCorners) step = last / static_cast<double>(std::max<int64_t>(1, places - 1));
  const bool is_centred = coordinates == HalfPixel || (coordinates == PytorchHalfPixel && places > 1);
  const double centre = is_centred ? 0.5 : 0;

  std::vector<ResizeSource> all;
  for (int64_t place = 0; place < places; ++place) {
    const double from = static_cast<double>(place) + centre;
    double position = from * step - centre;
    // PyTorch multiplies in float, and where a position falls on a boundary, that decides which value it takes.
    if (mode == ResizeMode::Nearest)
      position = rounded_position(static_cast<float>(from * static_cast<float>(step)) - centre, rounding);
    position = std::clamp(position, 0.0, last);
    all.push_back({static_cast<int64_t>(position), position - std::floor(position)});
  }
  return all;
}

}  // namespace convoy
