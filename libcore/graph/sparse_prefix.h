#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "graph/op.h"

namespace convoy {

/// The location of a weight or bias of a SparsePrefix.
struct PrefixParameter {
  int64_t weights = 0;              ///< The offset in the flat weights.
  std::optional<int64_t> gradient;  ///< The offset in the flat gradient, if the parameter's gradient is stored there.
};

/// One layer of a SparsePrefix, with its shapes for one sample.
struct PrefixLayer {
  Op op;
  Shape input;
  Shape output;
  PrefixParameter weight;
  std::optional<PrefixParameter> bias;

  bool is_trained() const { return weight.gradient || (bias && bias->gradient); }
};

/// The first layers of a network, run as one kernel that takes a sparse sample (Entries) to a dense tensor. For rows
/// the prefix is one dense layer. For images it is a sequence of convolutions, pools and activations.
struct SparsePrefix {
  std::vector<PrefixLayer> layers;
  std::vector<float> background;  ///< For images: each channel's value at the pixels that have no entry.
  int64_t flops = 0;              ///< Estimated FLOPs of one sample's forward pass.
  int64_t values = 0;             ///< Estimated floats of memory that the kernel keeps for one sample.

  /// Whether the dense layer's weight gets sparse updates. If so, the weight is stored as [inputs, outputs] and is not
  /// in the flat gradient: the trainer updates only the rows that a step's samples touch.
  bool updates_rows = false;

  bool has_zero_background() const {
    return std::ranges::all_of(background, [](float value) { return value == 0; });
  }
  bool is_of_rows() const { return std::holds_alternative<Dense>(layers.at(0).op); }
};

}  // namespace convoy
