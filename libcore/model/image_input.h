#pragma once

#include <optional>

#include "data/encoding/preprocessing.h"
#include "data/image/image.h"

namespace convoy {

/// --image-size and --crop-pct.
struct ImageOptions {
  std::optional<ImageSize> size;
  std::optional<double> crop_share;

  bool any() const { return size || crop_share; }
};

/// What a network, or the weights that it starts from, were made for.
struct ImageNeeds {
  int64_t channels = 0;  ///< 0 for any
  std::optional<ImageSize> size;
  double crop_share = 1;
  bool resizes = false;  ///< whether arrays are to be resized without being asked
};

/// Gives `fitted`, which came from `data`, the size, crop and channels that the network will take. What `options` leave
/// open follows `needs` where the data can, and else the data. Throws a usage Error if the options do not fit the data,
/// or a size is needed.
void choose_image_input(Preprocessing& fitted, const ImageOptions& options, const ImageNeeds& needs,
                        const Dataset& data);

}  // namespace convoy
