#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "graph/op.h"

namespace convoy {

/// Where a parameter lies in the flat weights, and in the flat gradient if it is trained there.
struct PrefixParameter {
  int64_t weights = 0;
  std::optional<int64_t> gradient;
};

struct PrefixLayer {
  Op op;
  Shape input;
  Shape output;
  PrefixParameter weight;
  std::optional<PrefixParameter> bias;

  bool is_trained() const { return weight.gradient || (bias && bias->gradient); }
};

/// The first layers of a network, as one pass from a sample's Entries to a dense tensor: a dense layer for rows, or for
/// images convolutions, pools and activations, one after another.
struct SparsePrefix {
  std::vector<PrefixLayer> layers;
  std::vector<float> background;  ///< of an image, for each channel
  int64_t flops = 0;              ///< these two are estimates, for a sample's forward pass
  int64_t values = 0;

  /// The dense layer's weight is then in memory as [inputs, outputs], and outside the flat gradient: whoever trains it
  /// updates those rows that a step's samples touch.
  bool updates_rows = false;

  bool has_zero_background() const {
    return std::ranges::all_of(background, [](float value) { return value == 0; });
  }
  bool is_of_rows() const { return std::holds_alternative<Dense>(layers.at(0).op); }
};

}  // namespace convoy
