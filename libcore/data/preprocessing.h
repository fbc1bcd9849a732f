#pragma once

#include <cstdint>
#include <vector>

#include "base/names.h"
#include "data/dataset.h"

namespace convoy {

enum class Normalize : uint8_t { Auto, None, Unit, Imagenet, Custom };
constexpr EnumNames<Normalize, 5> kNormalizeNames{{"auto", "none", "unit", "imagenet", "custom"}};
/// Those of --normalize. Custom comes from --mean and --std.
constexpr EnumNames<Normalize, 4> kNormalizeChoices{{"auto", "none", "unit", "imagenet"}};

/// A value x of channel c becomes (x - mean[c]) / deviation[c].
struct Scaling {
  std::vector<float> mean;
  std::vector<float> deviation;

  bool operator==(const Scaling&) const = default;
};

/// How stored samples become a network's inputs and targets. It is fitted on the training data and saved with the
/// model, so that later data gets the same treatment.
struct Preprocessing {
  /// Images have the size that the network takes, and columns only the categories that occur in the training data.
  InputForm input;
  Targets targets;
  Normalize normalize = Normalize::Auto;
  Scaling inputs;   ///< per channel, feature or column; that of a categorical column is not used
  Scaling numbers;  ///< of the targets; empty for classes

  /// Per column of a table: what stands for a missing number, and whether the network is told of missing values.
  std::vector<float> fill;
  std::vector<bool> has_indicator;

  /// An image is resized so that the network's size is this share of it, and then its centre is taken.
  double crop_share = 1;

  /// Whether arrays of another size are resized too, and not refused. Image files always are.
  bool resizes_arrays = false;

  /// For a table, each column gives its number or one value per category, and then its indicator if it has one.
  Shape network_shape() const;

  bool operator==(const Preprocessing&) const = default;
};

/// For images of mixed sizes, the caller must then set the size in `input.shape`. For Imagenet and Custom, it
/// must set `inputs`.
Preprocessing fit_preprocessing(const Dataset& data, Normalize normalize);

}  // namespace convoy
