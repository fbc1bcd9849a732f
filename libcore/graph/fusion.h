#pragma once

#include <optional>

#include "graph/op.h"

namespace convoy {

/// The work of later ops that one pass has taken over, to do it while its result is still in registers. The fields are
/// in the order in which they apply.
struct Fusion {
  /// The epsilon of a batch norm that inference folds into a convolution's weights.
  std::optional<double> folded_norm;

  /// Role::Other, which has the result's shape.
  bool adds_other = false;

  /// A ReLU or a clip. In a backward pass it is that one's gradient, and Role::Input is what it gave.
  std::optional<Activation> clamp;

  bool any() const { return folded_norm || adds_other || clamp; }

  /// As in " + add + relu".
  std::string describe() const;
};

/// Whether the activation only holds values within bounds.
bool is_clamp(const Activation& op);

Signature signature_of(const Op& op, Pass pass, const Fusion& fusion);

}  // namespace convoy
