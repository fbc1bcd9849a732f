#pragma once

#include <cstdint>
#include <vector>

#include "base/names.h"
#include "data/dataset.h"
#include "data/encoding/calendar.h"

namespace convoy {

enum class Normalize : uint8_t { Auto, None, Unit, Imagenet, Custom };
constexpr EnumNames<Normalize, 5> kNormalizeNames{{"auto", "none", "unit", "imagenet", "custom"}};
/// Those of --normalize. Custom comes from --mean and --std.
constexpr EnumNames<Normalize, 4> kNormalizeChoices{{"auto", "none", "unit", "imagenet"}};

/// A value x of channel c becomes (x - offset[c] - mean[c]) / deviation[c]. The offset comes off in float64, and the
/// rest is done in float32.
struct Scaling {
  std::vector<float> mean;
  std::vector<float> deviation;
  std::vector<double> offset;  ///< empty unless float32 would blur some channel

  /// The type that keeps the values' differences.
  DType dtype() const { return offset.empty() ? DType::F32 : DType::F64; }

  /// A grey image's one offset serves three channels.
  double offset_of(size_t channel) const { return offset.empty() ? 0 : offset[channel % offset.size()]; }

  bool operator==(const Scaling&) const = default;
};

/// The values of a channel, feature, column or target.
struct ValueRange {
  double min = 0;
  double max = 0;
  double typical = 0;  ///< the median magnitude of those that are not 0; or 0 if they are too few to tell

  bool operator==(const ValueRange&) const = default;
};

/// What training saw, against which later data is checked. Both lists are empty in a model that does not record it.
struct TrainingRanges {
  std::vector<ValueRange> inputs;  ///< per channel, feature or column, or one for all
  std::vector<ValueRange> targets;
  bool any_scale = false;  ///< data on another scale is taken as it is; set by each command, and not saved

  bool operator==(const TrainingRanges&) const = default;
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

  /// Per column of a table: what stands for a missing number once the offset is off, whether the network is told of
  /// missing values, and the cycles of a date or time.
  std::vector<float> fill;
  std::vector<bool> has_indicator;
  std::vector<std::vector<Cycle>> cycles;

  TrainingRanges ranges;

  /// An image is resized so that the network's size is this share of it, and then its centre is taken.
  double crop_share = 1;

  /// Whether arrays of another size are resized too, and not refused. Image files always are.
  bool resizes_arrays = false;

  /// For a table, each column gives its number or one value per category, then its cycles, and then its indicator.
  Shape network_shape() const;

  bool operator==(const Preprocessing&) const = default;
};

/// For images of mixed sizes, the caller must then set the size in `input.shape`. For Imagenet and Custom, it
/// must set `inputs`.
Preprocessing fit_preprocessing(const Dataset& data, Normalize normalize);

}  // namespace convoy
