#pragma once

#include <optional>
#include <span>
#include <vector>

#include "data/encoding/preprocessing.h"
#include "graph/ops/loss.h"

namespace convoy {

/// A network's prediction for one sample or window, in the user's units. The scores and the predictions are both made
/// from it, so they agree. For targets per pixel, each list has the values of one pixel after another.
struct Answer {
  std::span<const float> outputs;    ///< the network's raw outputs
  std::vector<float> probabilities;  ///< by class or label; empty for numbers, and for classes if they were not wanted
  std::vector<double> numbers;       ///< by target, in its own units; rounded to float32 unless targets have offsets
  size_t best_class = 0;             ///< the first class with the highest output
  std::vector<int32_t> mask;         ///< that class for each pixel; empty unless the targets are masks
  std::optional<double> loss;        ///< for next tokens: the mean over the sample's targets, if any count

  /// `outputs` becomes a view of `network_outputs`, which must stay valid. Throws Error if an output is not finite.
  /// With `is_one_vs_rest`, the probabilities of classes are their sigmoids divided by the sum, and not a softmax.
  void assign(std::span<const float> network_outputs, const Preprocessing& preprocessing,
              bool wants_probabilities = true, bool is_one_vs_rest = false);

  /// Takes the place of assign() for next tokens, whose outputs are not read. Throws Error if the loss is not finite.
  void assign_loss(const SampleLoss& sample_loss);

  /// For several labels: whether this one is predicted.
  bool has_label(size_t label) const { return probabilities[label] > 0.5F; }
};

/// A number of a target, from the network's scale back in its own units.
inline double unscaled_number(float value, const Scaling& scaling, size_t target) {
  return static_cast<float>(double{value} * scaling.deviation[target] + scaling.mean[target]) +
         scaling.offset_of(target);
}

}  // namespace convoy
