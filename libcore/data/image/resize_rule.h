#pragma once

#include <cstdint>

#include "base/names.h"

namespace convoy {

/// Pillow's filters of these names.
enum class ResizeFilter : uint8_t { Bicubic, Bilinear };
constexpr EnumNames<ResizeFilter, 2> kResizeFilterNames{{"bicubic", "bilinear"}};

/// Floats are the fastest and the most exact. The others give the pixels that those libraries give for 8-bit images.
enum class ResizeArithmetic : uint8_t { Float, Pillow, Torchvision };
constexpr EnumNames<ResizeArithmetic, 3> kResizeArithmeticNames{{"float", "pillow", "torchvision"}};

/// The ways in which libraries differ when they bring an image to a network's size.
struct ResizeRule {
  ResizeFilter filter = ResizeFilter::Bicubic;
  bool squashes = false;  ///< Whether the image loses its proportions, so that nothing need be cropped.
  /// Whether a centre crop that starts half-way through a pixel is rounded down, as in transformers, or to even.
  bool floors_crop = false;
  ResizeArithmetic arithmetic = ResizeArithmetic::Float;

  bool operator==(const ResizeRule&) const = default;
};

}  // namespace convoy
