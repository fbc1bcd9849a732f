#pragma once

#include <optional>
#include <string>

#include "base/random.h"
#include "data/image/framing.h"

namespace convoy {

/// Random changes to training images, with torchvision's meaning. `draws` is the key of one sample in one epoch. Each
/// change has a stream of its own, so adding one leaves the others as they were.
struct Augmentation {
  std::optional<double> least_crop_area;  ///< of RandomResizedCrop, as a share of the image's
  int64_t padding = 0;                    ///< of RandomCrop
  bool flips_columns = false;
  bool flips_rows = false;

  bool any() const { return least_crop_area || padding > 0 || flips_columns || flips_rows; }

  /// RandomResizedCrop of an image of `size`. Needs `least_crop_area`.
  Framing resized_crop(RandomKey draws, ImageSize size, ImageSize wanted) const;

  /// RandomCrop and then the flips, in place. The padding is less than either side.
  void shift_and_flip(RandomKey draws, ImageSize size, int64_t channels, float* pixels) const;
};

/// Parses "none", or a list such as "hflip,vflip,crop:4,resized-crop:0.5". Throws a usage Error.
Augmentation parse_augmentation(const std::string& text);

}  // namespace convoy
