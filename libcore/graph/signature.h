#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/error.h"
#include "base/names.h"
#include "base/shape.h"

// The terms in which ops state their rules: the roles of tensors, the passes, and what each pass reads and writes.

namespace convoy {

/// The most axes that a sample has anywhere in a network.
constexpr size_t kMaxAxes = 5;

/// The part that a tensor plays for an op. Weights are laid out as in PyTorch. Everything else is laid out sample by
/// sample, with the first axis of the sample's shape innermost: a batch of images is [sample, row, column, channel].
enum class Role : uint8_t {
  Input,
  Other,  ///< The second input of a Join.
  Output,
  Record,      ///< Indices that the forward pass saves for the backward pass: int32, shaped like the output.
  Statistics,  ///< A sample's means and variances; see BatchNorm.
  Target,
  Weight,
  Bias,
  NormWeight,  ///< The weight of a batch norm that is folded into a convolution.
  NormBias,    ///< The bias of a batch norm that is folded into a convolution.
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

/// One stage of an op's work. A device has a kernel for each pass of each op.
enum class Pass : uint8_t {
  Inference,        ///< The forward pass outside training.
  Sums,             ///< Batch norm only: computes Role::Statistics, before Forward.
  Forward,          ///< The forward pass in training.
  BackwardSums,     ///< Batch norm only: computes Role::GradientStatistics.
  BackwardWeights,  ///< Computes the gradients of the parameters.
  BackwardData,     ///< Computes the gradient of Role::Input.
  BackwardOther,    ///< Computes the gradient of Role::Other.
};
constexpr EnumNames<Pass, 7> kPassNames{
    {"inference", "sums", "forward", "backward sums", "backward weights", "backward data", "backward other"}};

constexpr bool is_backward_pass(Pass pass) { return !is_one_of(pass, Pass::Inference, Pass::Sums, Pass::Forward); }

/// The tensors that one pass of an op reads and writes. Signatures determine which tensors must be kept for the
/// backward pass, and every device's kernels follow them.
struct Signature {
  std::vector<Role> reads;
  std::vector<Role> writes;
  bool in_place = false;  ///< Whether writes[0] may share memory with reads[0], if the two have the same size.
};

/// The distribution of a parameter's initial values, in terms of ParameterSpec::scale.
enum class Draw : uint8_t {
  Uniform,   ///< Uniform from -scale to scale.
  Normal,    ///< Normal, with mean 0 and standard deviation `scale`.
  Constant,  ///< Every value is `scale`.
};

inline void check_init_std(double init_std) {
  if (!(init_std >= 0 && init_std <= 1e6)) throw Error("its init_std must be from 0 to 1e6");
}

/// A tensor that a model file holds for an op.
struct ParameterSpec {
  Role role;
  Shape shape;
  Draw draw = Draw::Constant;
  double scale = 0;
  bool trained = true;  ///< Whether the optimiser updates the tensor. False for running statistics.
};

/// Base of the ops whose arithmetic is too small to count as FLOPs.
struct Light {
  static int64_t multiply_adds(const Shape& /*input*/) { return 0; }
};

/// Base of the ops that have no parameters, and no arithmetic that counts as FLOPs.
struct Weightless : Light {
  static std::vector<ParameterSpec> parameters(const Shape& /*input*/) { return {}; }
};

/// The signature of an op whose input gradient follows from its output gradient alone.
inline Signature linear_map_signature(Pass pass, bool in_place = false) {
  if (pass == Pass::BackwardData) return {{Role::OutputGradient}, {Role::InputGradient}, in_place};
  return {{Role::Input}, {Role::Output}, in_place};
}

/// The number of values in each channel of a sample. Channels are the first axis, so a row has one pixel.
inline int64_t pixel_count(const Shape& sample) { return element_count(sample) / sample[0]; }

}  // namespace convoy
