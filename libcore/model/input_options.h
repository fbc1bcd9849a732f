#pragma once

#include <optional>
#include <vector>

#include "data/encoding/preprocessing.h"
#include "data/image/image.h"

namespace convoy {

/// --normalize, --mean, --std and --any-scale.
struct ScalingOptions {
  std::optional<Normalize> normalize;
  std::vector<double> mean;  ///< one for all channels, or one for each; in multiples of stated_unit()
  std::vector<double> deviation;
  bool any_scale = false;  ///< --any-scale, which also applies when a model keeps its own scaling

  bool has_numbers() const { return !mean.empty() || !deviation.empty(); }
  bool any() const { return normalize || has_numbers(); }

  /// Whether the options describe three channels: red, green and blue.
  bool is_for_colour() const {
    return has_numbers() ? mean.size() == 3 || deviation.size() == 3 : normalize == Normalize::Imagenet;
  }
};

/// Sets the input scaling in `fitted` from --mean and --std, or without them from ImageNet's values, converted to the
/// units that `data` stores. Dates and times keep their scaling. Throws a usage Error if the numbers do not fit.
void apply_stated_scaling(InputEncoding& fitted, const ScalingOptions& options, const DatasetInput& data);

/// The stored value that corresponds to 1 in --mean and --std: for example, 255 for uint8 pixels.
double stated_unit(std::optional<Normalize> normalize, const InputForm& form);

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
  ResizeRule resize_rule;
};

/// Sets the image size, crop and channels in `fitted`, which was fitted to `data`. `options` come first, then `needs`
/// where the data allows, and then the data's own. Throws a usage Error if the options do not fit the data.
void choose_image_input(InputEncoding& fitted, const ImageOptions& options, const ImageNeeds& needs,
                        const DatasetInput& data);

/// Throws a usage Error if the input still has mixed sizes.
void require_one_size(const InputEncoding& fitted, const DatasetInput& data);

}  // namespace convoy
