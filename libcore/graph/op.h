#pragma once

#include <variant>

#include "graph/ops/elementwise.h"
#include "graph/ops/linear.h"
#include "graph/ops/loss.h"
#include "graph/ops/pooling.h"
#include "graph/ops/reshaping.h"

namespace convoy {

/// An op is plain data with its rules as members. Shapes are those of one sample.
using Op = std::variant<Dense, Conv, MaxPool, AvgPool, Activation, Dropout, Flatten, Loss>;

std::string describe(const Op& op);

/// Throws Error if the op's settings are wrong, or do not fit `input`. The rules below assume that this has passed.
Shape output_shape(const Op& op, const Shape& input);

std::vector<ParameterSpec> parameters_of(const Op& op, const Shape& input);
int64_t multiply_adds(const Op& op, const Shape& input);

/// BackwardWeights applies only to an op with parameters.
Signature signature_of(const Op& op, Pass pass);

/// Whether a tensor of this role is one for the whole batch, not one for each sample.
constexpr bool is_parameter(Role role) { return role == Role::Weight || role == Role::Bias; }
constexpr bool is_parameter_gradient(Role role) { return role == Role::WeightGradient || role == Role::BiasGradient; }

/// The four-byte values in the op's tensor of this role: for one sample, unless it is a parameter or its gradient.
int64_t value_count(const Op& op, const Shape& input, Role role);

}  // namespace convoy
