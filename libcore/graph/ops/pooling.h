#pragma once

#include "graph/ops/window.h"
#include "graph/signature.h"

// The pooling ops. Each also covers the 1-D and global variants, through Window::form.

namespace convoy {

/// torch.nn.MaxPool2d. Role::Record holds the input pixel of each maximum, as row * width + column. The first pixel
/// wins a tie.
struct MaxPool : Weightless {
  Window window;

  std::string describe() const { return "max_pool " + window.describe(); }
  Shape output_shape(const Shape& input) const;
  static Signature signature(Pass pass);
};

/// torch.nn.AvgPool2d
struct AvgPool : Weightless {
  Window window;
  /// Whether padding counts in the average, as zeros. In ceil mode, taps beyond the padding never count.
  bool count_padding = true;

  std::string describe() const;
  Shape output_shape(const Shape& input) const;
  static Signature signature(Pass pass) { return linear_map_signature(pass); }
};

}  // namespace convoy
