#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/names.h"
#include "base/shape.h"

namespace convoy {

/// The most axes that a sample has anywhere in a network.
constexpr size_t kMaxAxes = 5;

/// What a tensor is to an op. Weights are laid out as in PyTorch. Everything else is laid out sample by sample, with
/// the first axis of the sample's shape innermost: a batch of images is [sample, row, column, channel].
enum class Role : uint8_t {
  Input,
  Other,  ///< the second input of an op that joins two
  Output,
  Record,      ///< int32, shaped like the output: what the forward pass notes down for the backward pass
  Statistics,  ///< see BatchNorm
  Target,
  Weight,
  Bias,
  NormWeight,  ///< these two are of a batch norm that has been folded into a convolution
  NormBias,
  RunningMean,
  RunningVariance,
  InputGradient,
  OtherGradient,
  OutputGradient,
  GradientStatistics,
  WeightGradient,
  BiasGradient,
};
constexpr size_t kRoleCount = 18;
constexpr EnumNames<Role, kRoleCount> kRoleNames{
    {"input", "other input", "output", "record", "statistics", "target", "weight", "bias", "norm weight", "norm bias",
     "running_mean", "running_var", "input gradient", "other input gradient", "output gradient", "gradient statistics",
     "weight gradient", "bias gradient"}};

enum class Pass : uint8_t {
  Inference,
  Sums,     ///< batch norm's, before Forward
  Forward,  ///< in training
  BackwardSums,
  BackwardWeights,
  BackwardData,
  BackwardOther,
};
constexpr EnumNames<Pass, 7> kPassNames{
    {"inference", "sums", "forward", "backward sums", "backward weights", "backward data", "backward other"}};

constexpr bool is_backward_pass(Pass pass) { return !is_one_of(pass, Pass::Inference, Pass::Sums, Pass::Forward); }

/// What one pass of an op reads and writes. These are the gradient rules: they say which tensors must be kept for the
/// backward pass, and every device's kernels follow them.
struct Signature {
  std::vector<Role> reads;
  std::vector<Role> writes;
  bool in_place = false;  ///< the first write may share memory with the first read, if they have the same size
};

/// How a parameter's first values are drawn.
enum class Draw : uint8_t {
  Uniform,   ///< within `scale` of zero
  Normal,    ///< with a deviation of `scale`
  Constant,  ///< all are `scale`
};

/// A tensor that a model file holds for an op.
struct ParameterSpec {
  Role role;
  Shape shape;
  Draw draw = Draw::Constant;
  double scale = 0;
  bool trained = true;  ///< by the optimiser
};

/// The rule of an op with little arithmetic.
struct Light {
  static int64_t multiply_adds(const Shape& /*input*/) { return 0; }
};

/// The rules of a light op that has no parameters.
struct Weightless : Light {
  static std::vector<ParameterSpec> parameters(const Shape& /*input*/) { return {}; }
};

/// The signature of an op whose input gradient follows from its output gradient alone.
inline Signature linear_map_signature(Pass pass, bool in_place = false) {
  if (pass == Pass::BackwardData) return {{Role::OutputGradient}, {Role::InputGradient}, in_place};
  return {{Role::Input}, {Role::Output}, in_place};
}

/// The values of a sample for each of its channels, which are its first axis.
inline int64_t pixel_count(const Shape& sample) { return element_count(sample) / sample[0]; }

}  // namespace convoy
