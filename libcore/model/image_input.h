#pragma once

#include <optional>

#include "data/image/image.h"
#include "data/preprocessing.h"

namespace convoy {

/// --image-size and --crop-pct.
struct ImageOptions {
  std::optional<ImageSize> size;
  std::optional<double> crop_share;

  bool any() const { return size || crop_share; }
};

/// Gives `fitted`, which came from `data`, the size, crop and channels that the network will take. What `options` leave
/// open is that of the `earlier` model, which may be null, or else the data's. Throws a usage Error if the options do
/// not fit the data, or a size is needed.
void choose_image_input(Preprocessing& fitted, const ImageOptions& options, const Preprocessing* earlier,
                        const Dataset& data);

}  // namespace convoy
