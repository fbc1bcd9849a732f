#pragma once

#include "graph/ops/joining.h"
#include "graph/ops/window3d.h"

// The pooling ops. MaxPool and AvgPool also cover the 1-D and global variants, through Window::form.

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

/// torch.nn.MaxPool3d. Role::Record holds the input voxel of each maximum, counted row by row and slice by slice.
struct MaxPool3d : Weightless {
  Window3d window;

  std::string describe() const { return "max_pool3d " + window.describe(); }
  Shape output_shape(const Shape& input) const;
  static Signature signature(Pass pass) { return MaxPool::signature(pass); }
};

/// torch.nn.AvgPool3d
struct AvgPool3d : Weightless {
  Window3d window;
  bool count_padding = true;  ///< As in AvgPool.

  std::string describe() const;
  Shape output_shape(const Shape& input) const;
  static Signature signature(Pass pass) { return linear_map_signature(pass); }
};

/// Base of the ops that pool values [channels, items...] to [channels]. Role::Other is a mask [1, items...], which has
/// no gradient. An item counts if its mask is not zero, and the output is zero if no item counts.
struct MaskedPool : Join {
  static Shape output_shape(const Shape& input, const Shape& other);
};

struct MaskedAvgPool : MaskedPool {
  static std::string describe() { return "masked_avg_pool"; }
  static Signature signature(Pass pass);
};

/// Role::Record holds the item of each maximum, or -1 if no item counts. The first item wins a tie.
struct MaskedMaxPool : MaskedPool {
  static std::string describe() { return "masked_max_pool"; }
  static Signature signature(Pass pass);
};

}  // namespace convoy
