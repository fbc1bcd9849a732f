#pragma once

#include <optional>
#include <string>

#include "base/random.h"
#include "data/image/framing.h"

namespace convoy {

/// Random transforms of training images, as torchvision defines them. `draws` is the random key of one sample in one
/// epoch. Each transform has its own random stream, so adding one does not change the others.
struct Augmentation {
  std::optional<double> least_crop_area;  ///< RandomResizedCrop's least area, as a fraction of the image's
  int64_t padding = 0;                    ///< RandomCrop's padding, in pixels
  bool flips_columns = false;
  bool flips_rows = false;

  bool any() const { return least_crop_area || padding > 0 || flips_columns || flips_rows; }

  /// Draws a RandomResizedCrop from an image of `size` to the size `wanted`. `least_crop_area` must be set.
  Framing resized_crop(RandomKey draws, ImageSize size, ImageSize wanted) const;

  /// Applies RandomCrop and then the flips, in place. `padding` must be less than both the height and the width.
  void shift_and_flip(RandomKey draws, ImageSize size, int64_t channels, float* pixels) const;
};

/// Parses "none", or a list such as "hflip,vflip,crop:4,resized-crop:0.5". Throws a usage Error.
Augmentation parse_augmentation(const std::string& text);

}  // namespace convoy
