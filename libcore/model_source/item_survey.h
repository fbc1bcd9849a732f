#pragma once

#include "data/encoding/preprocessing.h"

// Measures data whose inputs have values for each item of a set, or for each step of a signal.

namespace convoy {

/// The unscaled values of some samples from all over a data set.
class ItemSurvey {
 public:
  /// `inputs` have the shape [features, `items`] or [`items`], and the first has the former. Other members name an
  /// input by its place in this list.
  ItemSurvey(const std::vector<DatasetInput>& inputs, int64_t items);

  /// For each item of each sample, whether it counts: whether any of its features in `input` is not 0.
  std::vector<bool> nonzero_items(size_t input) const;

  /// Whether some samples end in items that do not count, and no sample has such an item before one that counts.
  bool is_padded_at_end(const std::vector<bool>& counts) const;

  /// For each feature of `input`, over the items that count.
  std::vector<Moments> moments(size_t input, const std::vector<bool>& counts) const;

  /// Whether most features of the first input change little from one item to the next, as a signal's do.
  bool is_smooth(const std::vector<bool>& counts) const;

 private:
  struct Values {
    int64_t features;
    std::vector<float> all;  // [sample, item, feature]

    std::span<const float> of(size_t item) const { return std::span(all).subspan(item * features, features); }
  };

  int64_t items_;
  std::vector<Values> inputs_;
};

}  // namespace convoy
