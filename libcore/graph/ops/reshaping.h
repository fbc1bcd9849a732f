#pragma once

#include "graph/signature.h"

// The ops that only move values. Like PyTorch's, they go by a sample's shape and not by its layout in memory.

namespace convoy {

/// torch.nn.Flatten. The row is in PyTorch's order, channel by channel, so that the next layer's weights are too.
struct Flatten : Weightless {
  bool channels_last = false;  ///< Whether to flatten pixel by pixel, as Keras does.

  std::string describe() const { return channels_last ? "flatten, channels last" : "flatten"; }
  static Shape output_shape(const Shape& input) { return {element_count(input)}; }
  static Signature signature(Pass pass) { return linear_map_signature(pass); }
};

/// torch.reshape, applied to each sample.
struct Reshape : Weightless {
  Shape shape;  ///< The shape of an output sample. One size may be -1, and is then inferred.

  static std::string describe() { return "reshape"; }
  Shape output_shape(const Shape& input) const;
  static Signature signature(Pass pass) { return linear_map_signature(pass); }
};

/// torch.permute: axis i of the output is axis `axes[i]` of the input.
struct Transpose : Weightless {
  std::vector<int64_t> axes;

  std::string describe() const { return "transpose " + shape_text(axes); }
  Shape output_shape(const Shape& input) const;
  static Signature signature(Pass pass) { return linear_map_signature(pass); }
};

enum class PadMode : uint8_t { Constant, Reflect, Replicate, Circular };
constexpr EnumNames<PadMode, 4> kPadModeNames{{"constant", "reflect", "replicate", "circular"}};

/// torch.nn.functional.pad, with an amount for every axis. In the constant mode a negative amount cuts values off.
struct Pad : Weightless {
  std::vector<int64_t> before;
  std::vector<int64_t> after;
  PadMode mode = PadMode::Constant;
  float value = 0;

  std::string describe() const;
  Shape output_shape(const Shape& input) const;
  static Signature signature(Pass pass) { return linear_map_signature(pass); }
};

}  // namespace convoy
