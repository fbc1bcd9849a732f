#pragma once

#include <variant>

#include "graph/ops/constant.h"
#include "graph/ops/elementwise.h"
#include "graph/ops/joining.h"
#include "graph/ops/linear.h"
#include "graph/ops/loss.h"
#include "graph/ops/normalizing.h"
#include "graph/ops/pooling.h"
#include "graph/ops/reshaping.h"

namespace convoy {

/// An op is plain data with its rules as members. Shapes are those of one sample, and `other` is a join's second input.
using Op = std::variant<Dense, Conv, MaxPool, AvgPool, Activation, Dropout, Flatten, Reshape, Transpose, Pad, Add,
                        Multiply, Concat, Constant, BatchNorm, LayerNorm, GroupNorm, Softmax, Loss>;

std::string describe(const Op& op);

/// 0 for a constant, 2 for a join, and otherwise 1.
size_t input_count(const Op& op);

/// Null if it has none.
Window* window_of(Op& op);
const Window* window_of(const Op& op);

/// Throws Error if the op's settings are wrong, or do not fit `input`. The rules below assume that this has passed.
Shape output_shape(const Op& op, const Shape& input, const Shape& other = {});

std::vector<ParameterSpec> parameters_of(const Op& op, const Shape& input);
int64_t multiply_adds(const Op& op, const Shape& input);

/// The passes that the op has in training, in the order in which they run.
std::vector<Pass> training_passes(const Op& op, const Shape& input);

Signature signature_of(const Op& op, Pass pass);

/// Whether a tensor of this role is one for the whole batch, not one for each sample.
constexpr bool is_parameter(Role role) {
  return is_one_of(role, Role::Weight, Role::Bias, Role::NormWeight, Role::NormBias, Role::RunningMean,
                   Role::RunningVariance);
}
constexpr bool is_parameter_gradient(Role role) { return role == Role::WeightGradient || role == Role::BiasGradient; }

/// Whether the tensor passes from layer to layer, forward or back, so that a device may keep it in 16 bits. The losses
/// do not.
inline bool is_activation(const Op& op, Role role) {
  if (role == Role::Output) return !std::holds_alternative<Loss>(op);
  return is_one_of(role, Role::Input, Role::Other, Role::InputGradient, Role::OtherGradient, Role::OutputGradient);
}

/// The values in the op's tensor of this role: for one sample, unless it is a parameter or its gradient.
int64_t value_count(const Op& op, const Shape& input, Role role, const Shape& other = {});

}  // namespace convoy
