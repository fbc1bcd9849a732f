#pragma once

#include <cmath>
#include <cstdint>
#include <map>
#include <vector>

#include "data/format/block.h"
#include "data/format/schema.h"

namespace convoy {

/// The count, mean, spread and extremes of some numbers. Two Moments can be merged without losing precision.
struct Moments {
  int64_t count = 0;
  double mean = 0;
  double squares = 0;  ///< the sum of squared distances from the mean
  double min = HUGE_VAL;
  double max = -HUGE_VAL;

  void merge(const Moments& other);

  /// The population's standard deviation.
  double deviation() const { return min < max ? std::sqrt(squares / static_cast<double>(count)) : 0; }
};

struct TokenCounts {
  int64_t tokens = 0;
  int64_t longest = 0;        ///< the tokens of the longest sample
  int64_t truncated = 0;      ///< the samples that were cut to TextForm::max_length
  int64_t second_tokens = 0;  ///< the tokens of type 1

  void merge(const TokenCounts& other);
};

struct InputStatistics {
  /// Per channel, feature or column, without missing values. A shard of images has three, and sparse rows and
  /// texts have none.
  std::vector<Moments> moments;
  int64_t nonzeros = 0;
  std::vector<std::vector<int64_t>> category_counts;  ///< per column of a table
  std::map<uint32_t, float> peaks;                    ///< of sparse rows: the largest magnitude at each stored index
  TokenCounts text;                                   ///< all zero unless the input is text
};

struct Statistics {
  std::vector<InputStatistics> inputs;
  std::vector<Moments> targets;       ///< per number to predict
  std::vector<int64_t> class_counts;  ///< the samples of each class or label, or the pixels of each class of a mask
  /// With weights and classes: `class_counts`, with each sample or pixel counted by its weight. Otherwise empty.
  std::vector<double> class_weights;
  Moments weights;  ///< empty if the samples have none

  /// The statistics of zero samples, with the lists sized for `schema`.
  static Statistics empty(const Schema& schema);
  static Statistics of(const Block& block, const Schema& schema);

  void merge(const Statistics& other);
};

}  // namespace convoy
