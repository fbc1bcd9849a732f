#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "base/names.h"
#include "base/shape.h"

namespace convoy {

/// What a tensor is to an op. A batch of images is laid out [sample, row, column, channel]; weights as in PyTorch.
enum class Role : uint8_t {
  Input,
  Output,
  Record,  ///< int32, shaped like the output: what the forward pass notes down for the backward pass
  Target,
  Weight,
  Bias,
  InputGradient,
  OutputGradient,
  WeightGradient,
  BiasGradient,
};
constexpr size_t kRoleCount = 10;
constexpr EnumNames<Role, kRoleCount> kRoleNames{{"input", "output", "record", "target", "weight", "bias",
                                                  "input gradient", "output gradient", "weight gradient",
                                                  "bias gradient"}};

enum class Pass : uint8_t {
  Inference,
  Forward,  ///< in training
  BackwardData,
  BackwardWeights,
};
constexpr EnumNames<Pass, 4> kPassNames{{"inference", "forward", "backward data", "backward weights"}};

/// What one pass of an op reads and writes. These are the gradient rules: they say which tensors must be kept for the
/// backward pass, and every device's kernels follow them.
struct Signature {
  std::vector<Role> reads;
  std::vector<Role> writes;
  bool in_place = false;  ///< the first write may share memory with the first read
};

struct ParameterSpec {
  Role role;  ///< Weight or Bias
  Shape shape;
  int64_t fan_in;
};

/// The rules of an op that has no parameters and little arithmetic.
struct Weightless {
  static std::vector<ParameterSpec> parameters(const Shape& /*input*/) { return {}; }
  static int64_t multiply_adds(const Shape& /*input*/) { return 0; }
};

}  // namespace convoy
