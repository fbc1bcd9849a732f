#pragma once

#include <optional>

#include "data/encoding/preprocessing.h"
#include "data/image/image.h"

namespace convoy {

/// --image-size and --crop-pct.
struct ImageOptions {
  std::optional<ImageSize> size;
  std::optional<double> crop_fraction;

  bool any() const { return size || crop_fraction; }
};

/// The images that a network, or the weights that it starts from, were made for.
struct ImageNeeds {
  int64_t channels = 0;  ///< 0 for any
  std::optional<ImageSize> size;
  double crop_fraction = 1;
  bool resizes = false;  ///< whether to resize image arrays even without --image-size or --crop-pct
};

/// Sets the image size, crop and channels in `fitted`, which was fitted to `data`. `options` come first, then `needs`
/// where the data allows, and then the data's own. Throws a usage Error if the options do not fit the data, or if the
/// images have mixed sizes and nothing gives a size.
void choose_image_input(Preprocessing& fitted, const ImageOptions& options, const ImageNeeds& needs,
                        const Dataset& data);

}  // namespace convoy
