#pragma once

#include <cmath>

#include "base/anywhere.h"
#include "graph/ops/loss.h"

// The formulas that the CPU's and the GPU's losses share.

namespace convoy {

/// The loss of one output, and its derivative.
struct Penalty {
  float cost;
  float slope;
};

/// For the losses that treat each output alone: Mse, Mae, Huber and Bce.
CONVOY_ANYWHERE inline Penalty penalty_of(LossKind kind, float output, float target) {
  if (kind == LossKind::Bce) {
    const float small = expf(-fabsf(output));
    return {fmaxf(output, 0) - output * target + log1pf(small), (output < 0 ? small : 1) / (1 + small) - target};
  }
  const float error = output - target;
  if (kind == LossKind::Mse) return {error * error, 2 * error};
  const float size = fabsf(error);
  if (kind == LossKind::Huber && !(size >= 1)) return {error * error / 2, error};
  return {kind == LossKind::Huber ? size - 0.5F : size, error == 0 ? 0 : copysignf(1, error)};
}

/// One class's sums over a sample's pixels, from which its Dice score follows.
struct DiceSums {
  double overlap = 0;  ///< sum(p t)
  double sizes = 0;    ///< sum(p) + sum(t)

  CONVOY_ANYWHERE double score() const { return (2 * overlap + 1) / (sizes + 1); }

  /// The derivative of score() by the probability at one pixel.
  CONVOY_ANYWHERE double slope(bool is_label) const { return ((is_label ? 2 : 0) - score()) / (sizes + 1); }
};

}  // namespace convoy
