#pragma once

#include <span>
#include <vector>

#include "data/encoding/preprocessing.h"

namespace convoy {

/// What a network says of one sample, in the user's terms. Scores and the predictions file are both made from this, so
/// they agree.
struct Answer {
  std::span<const float> outputs;    ///< as the network gave them
  std::vector<float> probabilities;  ///< of each class, or
  std::vector<double> numbers;       ///< in their own units, and rounded to float32 unless the targets have offsets
  size_t best_class = 0;             ///< the first with the highest output

  /// `network_outputs` must outlive its use. Throws Error if one of them is not finite.
  void assign(std::span<const float> network_outputs, const Preprocessing& preprocessing);
};

}  // namespace convoy
