#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/named_shape.h"
#include "base/names.h"
#include "data/dataset.h"
#include "data/encoding/calendar.h"
#include "data/image/resize_rule.h"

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

/// How one stored input becomes a network's.
struct InputEncoding {
  /// The input that the model takes. Its extent is the network's, and its columns list only the categories that occur
  /// in the training data.
  InputForm form;
  Normalize normalize = Normalize::Auto;
  Scaling scaling;  ///< per channel, feature or column; not used for a categorical column; empty for text

  /// These three have an entry for each column of a table. `fill` replaces a missing number, after the offset is
  /// subtracted. `has_indicator` adds an input that is 1 where the value is missing. `cycles` encode a date or time.
  std::vector<float> fill;
  std::vector<bool> has_indicator;
  std::vector<std::vector<Cycle>> cycles;

  /// The categorical columns that an embedding reads, rising. Each is a network input of its own, under the column's
  /// name, which holds the category's index or -1.
  std::vector<size_t> embedded;

  /// What training saw, against which later data is checked: a range for each channel, feature or column, or one for
  /// all. Empty in a model that does not record them.
  std::vector<ValueRange> ranges;

  /// --crop-pct: an image is resized so that the network's size is this fraction of it, and then centre-cropped.
  double crop_fraction = 1;

  /// Whether image arrays of another size are resized rather than refused. Image files are always resized.
  bool resizes_arrays = false;
  ResizeRule resize_rule;

  bool is_embedded(size_t column) const { return std::ranges::binary_search(embedded, column); }

  /// The shape of the network's input. Each column of a table that is not embedded gives its number or a one-hot of its
  /// category, then its cycles, and then its missing-value indicator.
  Shape network_shape() const;

  bool operator==(const InputEncoding&) const = default;
};

/// How stored samples become a network's inputs and targets. It is fitted on the training data and saved with the
/// model, so that later data gets the same treatment.
struct Preprocessing {
  std::vector<InputEncoding> inputs{InputEncoding()};
  Targets targets;
  Scaling numbers;                        ///< the scaling of regression targets; empty for classes and labels
  std::vector<ValueRange> target_ranges;  ///< as InputEncoding::ranges
  ReadSettings settings;

  /// --target input: the targets are the network's first input, whatever targets the data has.
  bool reconstructs_input = false;
  /// Whether a sample of another extent than the network's is cut into patches. Only for targets per pixel.
  bool slides_window = false;
  bool any_scale = false;  ///< --any-scale: accept data on another scale as it is; not saved with the model

  /// The first input. Targets for each pixel have its extent.
  InputEncoding& input() { return inputs.front(); }
  const InputEncoding& input() const { return inputs.front(); }

  /// Whether `encoding`, which is one of `inputs`, is cut into the same patches as the first input.
  bool takes_patches(const InputEncoding& encoding) const;

  /// For each of `inputs`, its own network input unless that is empty, and then those of its embedded columns.
  /// Text gives input_ids, attention_mask and token_type_ids.
  std::vector<NamedShape> network_inputs() const;
  /// [outputs], with the extent of targets for each pixel, or [vocabulary, tokens] for next tokens.
  Shape output_shape() const;

  bool operator==(const Preprocessing&) const = default;
};

/// Fits an input's encoding to its statistics. If its sizes are mixed, the caller must then set those of `form.shape`.
/// For Normalize::Imagenet and Normalize::Custom, the caller must set `scaling`.
InputEncoding fit_encoding(const DatasetInput& data, Normalize normalize);

/// Fits all the inputs, as fit_encoding() does, and the targets.
Preprocessing fit_preprocessing(const Dataset& data, Normalize normalize);

/// For each of the model's inputs, the index of the data's. They go by name, unless both have only one. Throws Error if
/// the data lacks one.
std::vector<size_t> match_inputs(const Preprocessing& model, const Dataset& data);

}  // namespace convoy
