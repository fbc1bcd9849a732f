#pragma once

#include <optional>

#include "base/shape.h"
#include "data/image/image.h"
#include "data/image/resize_rule.h"

namespace convoy {

struct Region {
  Range rows;
  Range columns;
};

/// How to resize and crop an image. The upright image, or its `region` if set, is resized to `resized`. The result is
/// the crop of `size` whose corner is at `top` and `left`.
struct Framing {
  ImageSize resized;
  ImageSize size;
  int64_t top = 0;
  int64_t left = 0;
  std::optional<Region> region;
  ResizeFilter filter = ResizeFilter::Bicubic;

  static Framing whole(ImageSize resized) { return {resized, resized}; }

  /// The size of the whole `image` if it were resized by the same factor as `region`, rounded up.
  ImageSize whole_resized(ImageSize image) const;
};

/// The size that torchvision's Resize(side) gives.
ImageSize with_shorter_side(ImageSize size, int64_t side);

/// timm's evaluation transform: resize the image so that `wanted` is `crop_fraction` of it, and crop the centre.
Framing centre_framing(ImageSize size, ImageSize wanted, double crop_fraction, const ResizeRule& rule = {});

}  // namespace convoy
