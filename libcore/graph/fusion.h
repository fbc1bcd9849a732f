#pragma once

#include <optional>

#include "graph/op.h"

namespace convoy {

/// The ops that are fused into a kernel, which applies them while its result is still in registers. The fields are in
/// the order in which they apply.
struct Fusion {
  /// The epsilon of a batch norm that inference folds into a convolution's weights.
  std::optional<double> folded_norm;

  /// Whether a convolution's Pass::BackwardData adds Role::Bias, which then has the input's channels. That makes it the
  /// forward pass of a transposed convolution. Every device accepts this by itself, and no plan sets it.
  bool adds_bias = false;

  /// Whether the kernel adds the tensor Role::Other, which has the result's shape: a residual connection.
  bool adds_other = false;

  /// A fused ReLU or clip. A backward pass applies the clamp's gradient, and reads the clamp's output as Role::Input.
  std::optional<Activation> clamp;

  /// Whether the backward pass of a Loss over a vocabulary also gives the loss. Its gradient may overwrite its input.
  bool gives_loss = false;

  bool any() const { return folded_norm || adds_bias || adds_other || clamp || gives_loss; }

  /// A suffix for the op's description, such as " + add + relu".
  std::string describe() const;
};

/// Whether the activation only limits values to a range, as ReLU and clip do.
bool is_clamp(const Activation& op);

/// The op's signature for `pass`, plus the tensors that the fused ops read.
Signature signature_of(const Op& op, Pass pass, const Fusion& fusion);

}  // namespace convoy
