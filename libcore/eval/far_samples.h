#pragma once

#include <optional>
#include <string>

#include "data/encoding/scale_check.h"

namespace convoy {

/// Finds the samples of a data set that have inputs far outside those that a model was trained on.
class FarSamples {
 public:
  /// `data` must outlive it.
  FarSamples(const Preprocessing& model, const Dataset& data);

  /// Whether there is one, which the data's statistics tell.
  bool any() const { return !far_inputs_.empty(); }

  /// If there is one: a sentence with both ranges of the first such input.
  std::string describe() const;

  /// The names of the first few such inputs of the sample at `position` of the stored order, with semicolons between.
  /// Positions must rise from call to call.
  std::string names_at(int64_t position);

 private:
  const Dataset& data_;
  double factor_ = 1;
  std::vector<RangePair> far_inputs_;
  std::vector<int32_t> input_of_channel_;  // into far_inputs_, or -1; empty if all channels share one range
  std::optional<Block> block_;
  Range block_positions_;
  int64_t next_block_ = 0;
};

}  // namespace convoy
