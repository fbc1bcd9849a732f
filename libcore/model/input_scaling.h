#pragma once

#include <optional>
#include <vector>

#include "data/encoding/preprocessing.h"

namespace convoy {

/// --normalize, --mean, --std and --any-scale.
struct ScalingOptions {
  std::optional<Normalize> normalize;
  std::vector<double> mean;  ///< one for all channels, or one for each; in the units of a model card
  std::vector<double> deviation;
  bool any_scale = false;  ///< --any-scale, which also goes with a model's own scaling

  bool has_numbers() const { return !mean.empty() || !deviation.empty(); }
  bool any() const { return normalize || has_numbers(); }

  /// Whether they are for red, green and blue.
  bool is_for_colour() const {
    return has_numbers() ? mean.size() == 3 || deviation.size() == 3 : normalize == Normalize::Imagenet;
  }
};

/// Gives `fitted` the scaling of `data`'s stored values that the options' numbers mean, or else ImageNet's. Dates and
/// times keep theirs. Throws a usage Error if the numbers do not fit.
void apply_stated_scaling(Preprocessing& fitted, const ScalingOptions& options, const Dataset& data);

/// The stored value that --mean and --std call 1.
double stated_unit(std::optional<Normalize> normalize, const Schema& schema);

}  // namespace convoy
