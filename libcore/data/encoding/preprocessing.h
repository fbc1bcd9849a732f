#pragma once

#include <cstdint>
#include <vector>

#include "base/names.h"
#include "data/dataset.h"
#include "data/encoding/calendar.h"

namespace convoy {

enum class Normalize : uint8_t { Auto, None, Unit, Imagenet, Custom };
constexpr EnumNames<Normalize, 5> kNormalizeNames{{"auto", "none", "unit", "imagenet", "custom"}};
/// The values that --normalize accepts. Normalize::Custom comes from --mean and --std.
constexpr EnumNames<Normalize, 4> kNormalizeChoices{{"auto", "none", "unit", "imagenet"}};

/// A value x of channel c becomes (x - offset[c] - mean[c]) / deviation[c]. The offset is subtracted in float64, and
/// the rest is done in float32.
struct Scaling {
  std::vector<float> mean;
  std::vector<float> deviation;
  std::vector<double> offset;  ///< empty unless float32 would lose the differences between some channel's values

  /// The type that unscaled values need: float64 if there are offsets, and otherwise float32.
  DType dtype() const { return offset.empty() ? DType::F32 : DType::F64; }

  /// A channel's offset, or 0. A grey image has one offset, which serves all three channels.
  double offset_of(size_t channel) const { return offset.empty() ? 0 : offset[channel % offset.size()]; }

  bool operator==(const Scaling&) const = default;
};

/// The range of the values of a channel, feature, column or target.
struct ValueRange {
  double min = 0;
  double max = 0;
  double typical = 0;  ///< the median magnitude of the nonzero values, or 0 if there are too few

  bool operator==(const ValueRange&) const = default;
};

/// The value ranges of the training data, against which later data is checked. Both lists are empty in a model that
/// does not record them.
struct TrainingRanges {
  std::vector<ValueRange> inputs;  ///< per channel, feature or column, or one for all
  std::vector<ValueRange> targets;
  bool any_scale = false;  ///< --any-scale: accept data on another scale as it is; not saved with the model

  bool operator==(const TrainingRanges&) const = default;
};

/// How stored samples become a network's inputs and targets. It is fitted on the training data and saved with the
/// model, so that later data gets the same treatment.
struct Preprocessing {
  /// The input that the model takes. Its image size is the network's, and its columns list only the categories that
  /// occur in the training data.
  InputForm input;
  Targets targets;
  Normalize normalize = Normalize::Auto;
  Scaling inputs;   ///< per channel, feature or column; not used for a categorical column
  Scaling numbers;  ///< the scaling of regression targets; empty for classes

  /// These three have an entry for each column of a table. `fill` replaces a missing number, after the offset is
  /// subtracted. `has_indicator` adds an input that is 1 where the value is missing. `cycles` encode a date or time.
  std::vector<float> fill;
  std::vector<bool> has_indicator;
  std::vector<std::vector<Cycle>> cycles;

  TrainingRanges ranges;

  /// --crop-pct: an image is resized so that the network's size is this fraction of it, and then centre-cropped.
  double crop_fraction = 1;

  /// Whether image arrays of another size are resized rather than refused. Image files are always resized.
  bool resizes_arrays = false;

  /// The shape of the network's input. Each column of a table gives its number or a one-hot of its category, then its
  /// cycles, and then its missing-value indicator.
  Shape network_shape() const;

  bool operator==(const Preprocessing&) const = default;
};

/// Fits the preprocessing to the statistics of `data`. For images of mixed sizes, the caller must then set the size in
/// `input.shape`. For Normalize::Imagenet and Normalize::Custom, the caller must set `inputs`.
Preprocessing fit_preprocessing(const Dataset& data, Normalize normalize);

}  // namespace convoy
