#pragma once

#include "graph/signature.h"

namespace convoy {

enum class ResizeMode : uint8_t { Nearest, Linear };

/// Where output position `i` lies in the input, along an axis that grows by `scale`. These are the values of
/// `coordinate_transformation_mode` in ONNX's Resize.
enum class ResizeCoordinates : uint8_t {
  Asymmetric,        ///< i / scale
  HalfPixel,         ///< (i + 0.5) / scale - 0.5
  PytorchHalfPixel,  ///< As HalfPixel, but 0 if the output has one position.
  AlignCorners,      ///< The first and last positions of the input and the output coincide.
};
constexpr EnumNames<ResizeCoordinates, 4> kResizeCoordinateNames{
    {"asymmetric", "half_pixel", "pytorch_half_pixel", "align_corners"}};

/// How ResizeMode::Nearest picks an input position. These are the values of `nearest_mode` in ONNX's Resize.
enum class ResizeRounding : uint8_t { Floor, Ceil, RoundPreferFloor, RoundPreferCeil };
constexpr EnumNames<ResizeRounding, 4> kResizeRoundingNames{
    {"floor", "ceil", "round_prefer_floor", "round_prefer_ceil"}};

/// The value at a position of a resized axis: (1 - share) * input[low] + share * input[low + 1]. `low + 1` lies in the
/// input unless `share` is 0.
struct ResizeSource {
  int64_t low = 0;
  double share = 0;
};

/// torch.nn.functional.interpolate, on a signal, an image or a volume. Its mode "nearest" has this struct's defaults,
/// "nearest-exact" has HalfPixel and RoundPreferCeil, and the linear modes have HalfPixel or AlignCorners.
struct Resize : Weightless {
  ResizeMode mode = ResizeMode::Nearest;
  /// Exactly one of `scale` and `size` is not empty. It has one number for all the axes after the channels, or one for
  /// each. A scaled size is rounded down, and positions still follow `scale`.
  std::vector<double> scale;
  Shape size;
  ResizeCoordinates coordinates = ResizeCoordinates::Asymmetric;
  ResizeRounding rounding = ResizeRounding::Floor;

  std::string describe() const;
  Shape output_shape(const Shape& input) const;
  static Signature signature(Pass pass) { return linear_map_signature(pass); }

  /// The source of each output position along `axis`, which is 1 for the first axis after the channels.
  std::vector<ResizeSource> sources(const Shape& input, size_t axis) const;
};

}  // namespace convoy
