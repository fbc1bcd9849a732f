#pragma once

#include <optional>
#include <vector>

#include "data/encoding/preprocessing.h"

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
void apply_stated_scaling(Preprocessing& fitted, const ScalingOptions& options, const Dataset& data);

/// The stored value that corresponds to 1 in --mean and --std: for example, 255 for uint8 pixels.
double stated_unit(std::optional<Normalize> normalize, const Schema& schema);

}  // namespace convoy
