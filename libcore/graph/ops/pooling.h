#pragma once

#include "graph/ops/window.h"
#include "graph/signature.h"

namespace convoy {

/// torch.nn.MaxPool2d. Its record holds the winning pixel, as row * width + column; the first wins a tie.
struct MaxPool : Weightless {
  Window window;

  std::string describe() const { return "max_pool " + window.describe(); }
  Shape output_shape(const Shape& input) const;
  static Signature signature(Pass pass);
};

/// torch.nn.AvgPool2d
struct AvgPool : Weightless {
  Window window;
  bool count_padding = true;  ///< as zeros. What hangs over the padding in ceil mode never counts.

  std::string describe() const;
  Shape output_shape(const Shape& input) const;
  static Signature signature(Pass pass) { return linear_map_signature(pass); }
};

}  // namespace convoy
