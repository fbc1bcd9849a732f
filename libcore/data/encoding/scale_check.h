#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "data/encoding/value_ranges.h"

// Telling whether data is in other units than a model's training data. convoy-eval(1) has the rule.

namespace convoy {

/// One input of a model, with what training saw of it and what other data has.
struct RangePair {
  std::string name;    ///< a column's name, or "feature 3", "channel 1" or "input"
  std::string phrase;  ///< the same for a sentence: "the column \"age\"", or "the pixels"
  int32_t source = 0;  ///< the data's channel or column, or kAllChannels
  TimeKind time = TimeKind::None;
  ValueRange trained;
  ValueRange found;

  bool is_on_other_scale() const;

  /// "0 to 255"
  std::string text_of(const ValueRange& range) const;
};

struct ScaleComparison {
  double factor = 1;  ///< from the data's pixels to the model's, where that is certain; `found` is multiplied by it
  std::vector<RangePair> inputs;  ///< without categories; empty if the model has no ranges
  std::vector<RangePair> targets;
};

/// Throws Error if the columns of a table do not fit the model.
ScaleComparison compare_scales(const Preprocessing& model, const Dataset& data);

/// Throws Error if the comparison shows another scale, unless the model takes any or the data is one sample. Notes a
/// conversion. `expectation` leads to the trained range in these messages: "the model was trained on".
void require_same_scale(const ScaleComparison& comparison, const Preprocessing& model, const Dataset& data,
                        std::string_view expectation = "the model was trained on");

/// What a scaling of pixels suggests of them: three deviations around the mean.
ValueRange implied_range(const Scaling& scaling);

/// The scaling that does to x what `scaling` does to `factor` times x.
Scaling convert_scaling(Scaling scaling, double factor);

}  // namespace convoy
