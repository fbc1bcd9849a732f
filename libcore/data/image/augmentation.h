#pragma once

#include <optional>
#include <string>

#include "base/random.h"
#include "data/format/extent.h"
#include "data/image/framing.h"

namespace convoy {

/// One draw of an Augmentation. Every field that has the sample's extent gets the same, so a mask moves with its image.
struct Crop {
  Box box;      ///< the pixels to take, which may overhang the sample
  Extent size;  ///< to which they are resized
  std::array<bool, 3> flips{};

  bool resizes() const { return box.extent() != size; }

  /// Resizes the pixels of `box` by taking the nearest, which invents no class.
  void take_nearest(const float* region, int64_t channels, float* pixels) const;

  /// Flips pixels of `size` in place.
  void flip(float* pixels, int64_t channels) const;
};

/// Random transforms of training images, signals and volumes, as torchvision defines them. `draws` is the random key of
/// one sample in one epoch. Each transform has its own random stream, so adding one does not change the others.
struct Augmentation {
  std::optional<double> least_crop_area;  ///< RandomResizedCrop's least area, as a fraction of the image's
  int64_t padding = 0;                    ///< RandomCrop's padding, in pixels
  bool flips_columns = false;
  bool flips_rows = false;
  bool flips_slices = false;

  bool any() const { return least_crop_area || padding > 0 || flips_columns || flips_rows || flips_slices; }

  /// Throws a usage Error unless the transforms can apply to a sample of this shape, which is not a row.
  void check_suits(const Shape& shape) const;

  /// Draws the transforms for the patch `box` of a sample with so many `axes` besides its channels.
  Crop crop(RandomKey draws, const Box& box, size_t axes) const;

  /// Draws a RandomResizedCrop from an image of `size` to the size `wanted`. `least_crop_area` must be set.
  Framing resized_crop(RandomKey draws, ImageSize size, ImageSize wanted) const;

  /// Applies RandomCrop and then the flips, in place. `padding` must be less than both the height and the width.
  void shift_and_flip(RandomKey draws, ImageSize size, int64_t channels, float* pixels) const;
};

/// Parses "none", or a list such as "hflip,vflip,dflip,crop:4,resized-crop:0.5". Throws a usage Error.
Augmentation parse_augmentation(const std::string& text);

}  // namespace convoy
