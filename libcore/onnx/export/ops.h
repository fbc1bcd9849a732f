#pragma once

#include <map>

#include "graph/op.h"
#include "onnx/export/builder.h"

// Translates each op that is not a plain join into ONNX nodes. A batch has PyTorch's layout here: [sample, channel,
// ...]. But for the ops that puts_channels_last() names, the input and the output are [sample, ..., channel].

namespace convoy::onnx_export {

/// Whether the op is written for [sample, ..., channel], so that a transformer needs no transposes between its layers.
inline bool puts_channels_last(const Op& op) {
  return is_any<Dense, LayerNorm, Attention, Rotary, Positions, TokenPool>(op);
}

/// A layer's input and parameters.
struct Operands {
  Value input;
  Shape input_shape;  ///< The shape of one sample, as is `output_shape`.
  Shape output_shape;
  std::map<Role, Value> tensors;

  /// The input, then the tensors in the order of their roles, which is the order that ONNX's ops take them in.
  Values all() const {
    Values values{input};
    for (const auto& [role, tensor] : tensors) values.push_back(tensor);
    return values;
  }
};

// activations.cpp
Value translate(Builder& out, const Activation& op, const Operands& in);

// norms.cpp
Value translate(Builder& out, const BatchNorm& op, const Operands& in);
Value translate(Builder& out, const LayerNorm& op, const Operands& in);
Value translate(Builder& out, const GroupNorm& op, const Operands& in);

// windows.cpp
Value translate(Builder& out, const Conv& op, const Operands& in);
Value translate(Builder& out, const MaxPool& op, const Operands& in);
Value translate(Builder& out, const AvgPool& op, const Operands& in);
Value translate(Builder& out, const Conv3d& op, const Operands& in);
Value translate(Builder& out, const MaxPool3d& op, const Operands& in);
Value translate(Builder& out, const AvgPool3d& op, const Operands& in);
Value translate(Builder& out, const ConvTranspose& op, const Operands& in);
Value translate(Builder& out, const ConvTranspose3d& op, const Operands& in);

// resizing.cpp
Value translate(Builder& out, const Resize& op, const Operands& in);

// sets.cpp. An embedding's output has its channels last.
Value translate(Builder& out, const Embedding& op, const Operands& in);
Value translate(Builder& out, const MaskedAvgPool& op, const Operands& in, const Value& mask);
Value translate(Builder& out, const MaskedMaxPool& op, const Operands& in, const Value& mask);

/// True where the mask is not zero.
Value counted_items(Builder& out, const Value& mask);

// tokens.cpp. A mask is [sample, 1, token], or empty for none.
Value translate(Builder& out, const Dense& op, const Operands& in);
Value translate(Builder& out, const Attention& op, const Operands& in, const Value& mask);
Value translate(Builder& out, const Rotary& op, const Operands& in);
Value translate(Builder& out, const Positions& op, const Operands& in);
Value translate(Builder& out, const TokenPool& op, const Operands& in, const Value& mask);

// moves.cpp
Value translate(Builder& out, const Flatten& op, const Operands& in);
Value translate(Builder& out, const Reshape& op, const Operands& in);
Value translate(Builder& out, const Transpose& op, const Operands& in);
Value translate(Builder& out, const Pad& op, const Operands& in);

Value reshaped(Builder& out, const Value& batch, const Shape& sample);

/// to_channels_last() moves a sample's first axis to the end, and to_channels_first() moves it back. `axes` is the
/// number of axes in a sample.
Value to_channels_last(Builder& out, const Value& batch, size_t axes);
Value to_channels_first(Builder& out, const Value& batch, size_t axes);

}  // namespace convoy::onnx_export
