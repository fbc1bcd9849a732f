#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "data/encoding/value_ranges.h"

// Detects data that is in other units than a model's training data. convoy-eval(1) gives the rule.

namespace convoy {

/// One input or target of a model, with its range in the training data and the range found in other data.
struct RangePair {
  std::string name;    ///< a column's name, or "feature 3", "channel 1" or "input"
  std::string phrase;  ///< the name inside a sentence: "the column \"age\"", or "the pixels"
  int32_t source = 0;  ///< the data's channel or column, or kAllChannels
  TimeKind time = TimeKind::None;
  ValueRange trained;
  ValueRange found;

  bool is_on_other_scale() const;

  /// Formats a range as "0 to 255".
  std::string text_of(const ValueRange& range) const;
};

struct ScaleComparison {
  /// Converts the data's pixels to the model's scale, if the conversion is certain. Each input's `found` includes it.
  double factor = 1;
  std::vector<RangePair> pairs;  ///< without categorical columns; empty if the model records no ranges
};

/// Compares the ranges of an input with the model's. Throws Error if the columns of a table do not fit the model. With
/// `any_scale`, pixels are not converted.
ScaleComparison compare_scales(const InputEncoding& model, const DatasetInput& data, bool any_scale);

ScaleComparison compare_target_scales(const Preprocessing& model, const Dataset& data);

/// Throws Error if `comparison` shows another scale, unless `any_scale` is set; data of one sample gets only a warning.
/// Prints a note if pixels are converted. In these messages, `expectation` comes before the trained range.
void require_same_scale(const ScaleComparison& comparison, bool any_scale, const Dataset& data,
                        std::string_view expectation = "the model was trained on");

/// The range of pixel values that a scaling implies: three standard deviations either side of the mean.
ValueRange implied_range(const Scaling& scaling);

/// The scaling that does to x what `scaling` does to `factor` times x.
Scaling convert_scaling(Scaling scaling, double factor);

}  // namespace convoy
