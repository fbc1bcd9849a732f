#pragma once

#include <span>
#include <vector>

#include "data/encoding/preprocessing.h"

namespace convoy {

/// A network's prediction for one sample, in the user's units. The scores and the predictions file are both made from
/// it, so they agree.
struct Answer {
  std::span<const float> outputs;    ///< the network's raw outputs
  std::vector<float> probabilities;  ///< by class; empty for numeric targets, and if they were not wanted
  std::vector<double> numbers;       ///< by target, in its own units; rounded to float32 unless targets have offsets
  size_t best_class = 0;             ///< the first class with the highest output

  /// `outputs` becomes a view of `network_outputs`, which must stay valid. Throws Error if an output is not finite.
  void assign(std::span<const float> network_outputs, const Preprocessing& preprocessing,
              bool wants_probabilities = true);
};

}  // namespace convoy
