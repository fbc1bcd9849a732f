#pragma once

#include <variant>

#include "graph/ops/constant.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/embedding.h"
#include "graph/ops/joining.h"
#include "graph/ops/linear.h"
#include "graph/ops/loss.h"
#include "graph/ops/normalizing.h"
#include "graph/ops/pooling.h"
#include "graph/ops/reshaping.h"
#include "graph/ops/resizing.h"
#include "graph/ops/tokens.h"

namespace convoy {

/// An operation of a network. Each alternative is plain data, with its shape and gradient rules as member functions;
/// the functions in this file dispatch to those. Shapes are for one sample, and `other` is the second input, if there
/// is one.
using Op = std::variant<Dense, Conv, MaxPool, AvgPool, Activation, Dropout, Flatten, Reshape, Transpose, Pad, Add,
                        Multiply, Concat, Constant, BatchNorm, LayerNorm, GroupNorm, Softmax, Loss, Conv3d,
                        ConvTranspose, ConvTranspose3d, MaxPool3d, AvgPool3d, MaskedAvgPool, MaskedMaxPool, Resize,
                        Embedding, Attention, Rotary, Positions, TokenPool>;

/// Whether the op is one of `Kinds`.
template <typename... Kinds>
bool is_any(const Op& op) {
  return (std::holds_alternative<Kinds>(op) || ...);
}

/// The op and its settings for people, such as "conv 3x3 pad 1x1".
std::string describe(const Op& op);

/// The number of inputs: 0 for a Constant, 2 for a Join or an op with a mask, and otherwise 1.
size_t input_count(const Op& op);

/// Whether the op's second input is a mask, which has no gradient.
bool reads_mask(const Op& op);

/// Whether the op, on sequences of these shapes, treats each token alone and alike. Dropout does not.
bool is_tokenwise(const Op& op, const Shape& input, const Shape& other);

/// The outputs of a dense layer, or the channels of any convolution; null for any other op.
int64_t* width_of(Op& op);
const int64_t* width_of(const Op& op);

/// The window of a 1-D or 2-D convolution or pool; null for any other op.
Window* window_of(Op& op);
const Window* window_of(const Op& op);

/// Throws Error if the op's settings are invalid or do not fit `input`. The other functions that take an op and a shape
/// assume that output_shape() accepts them.
Shape output_shape(const Op& op, const Shape& input, const Shape& other = {});

std::vector<ParameterSpec> parameters_of(const Op& op, const Shape& input);
/// The multiply-adds in the forward pass of one sample. Only dense layers, convolutions and attention count any.
int64_t multiply_adds(const Op& op, const Shape& input);

/// The passes that the op has in training, in the order in which they run.
std::vector<Pass> training_passes(const Op& op, const Shape& input);

Signature signature_of(const Op& op, Pass pass);

/// Whether a tensor of this role is a weight, bias or running statistic, which all samples of a batch share.
constexpr bool is_parameter(Role role) {
  return is_one_of(role, Role::Weight, Role::Bias, Role::NormWeight, Role::NormBias, Role::RunningMean,
                   Role::RunningVariance);
}

/// Whether the tensor is an activation or an activation's gradient, which a device may store in 16 bits. The output of
/// a Loss is not one, and nor is the input of an Embedding.
inline bool is_activation(const Op& op, Role role) {
  if (role == Role::Output) return !std::holds_alternative<Loss>(op);
  if (role == Role::Input) return !std::holds_alternative<Embedding>(op);
  return is_one_of(role, Role::Other, Role::InputGradient, Role::OtherGradient, Role::OutputGradient);
}

/// The number of values in the op's tensor of this role. The count is per sample, except for a parameter or a
/// parameter's gradient.
int64_t value_count(const Op& op, const Shape& input, Role role, const Shape& other = {});

}  // namespace convoy
