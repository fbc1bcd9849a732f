#pragma once

#include <optional>

#include "base/shape.h"
#include "data/image/image.h"

namespace convoy {

struct Region {
  Range rows;
  Range columns;
};

/// An upright image, or a `region` cut from it, is resized to `resized`, and then `size` pixels are taken from `top`
/// and `left` on.
struct Framing {
  ImageSize resized;
  ImageSize size;
  int64_t top = 0;
  int64_t left = 0;
  std::optional<Region> region;

  static Framing whole(ImageSize resized) { return {resized, resized}; }

  /// The size that all of an `image` would have at the scale of its region, rounded up.
  ImageSize whole_resized(ImageSize image) const;
};

/// The size that torchvision's Resize(side) gives.
ImageSize with_shorter_side(ImageSize size, int64_t side);

/// timm's transform for evaluation: `wanted` is the centre of the resized image, and `crop_share` of it.
Framing centre_framing(ImageSize size, ImageSize wanted, double crop_share);

}  // namespace convoy
