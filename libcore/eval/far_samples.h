#pragma once

#include <optional>
#include <string>

#include "data/encoding/scale_check.h"

namespace convoy {

/// Finds the samples of a data set whose inputs lie far outside the ranges that a model was trained on.
class FarSamples {
 public:
  /// `data` must outlive this object.
  FarSamples(const Preprocessing& model, const Dataset& data);

  /// Whether any sample is far out of range, judging by the data set's statistics.
  bool any() const { return !far_inputs_.empty(); }

  /// A sentence that names the first input that is out of range, and gives its range in both data sets. Requires any().
  std::string describe() const;

  /// The names of the first few inputs that are out of range in the sample at `position` of the stored order, joined by
  /// semicolons. Positions must rise from call to call.
  std::string names_at(int64_t position);

 private:
  const Dataset& data_;
  double factor_ = 1;
  std::vector<RangePair> far_inputs_;
  std::vector<int32_t> input_of_channel_;  // index into far_inputs_, or -1; empty if all channels share one range
  std::optional<Block> block_;
  Range block_positions_;
  int64_t next_block_ = 0;
};

}  // namespace convoy
