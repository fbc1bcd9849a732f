#pragma once

#include "graph/signature.h"

// The ops that scale values by statistics of many. A sample's channels are its first axis, and its pixels all the rest;
// a row is one pixel. Variances are divided by the count, and a weight and a bias have a value for each channel.

namespace convoy {

/// torch.nn.BatchNorm2d and 1d. In training it has two kernels each way, which see one sample at a time:
///
/// - Sums writes each sample's Statistics: the channels' means over its pixels, then their variances.
/// - BackwardSums writes its GradientStatistics: the means over its pixels of the output gradient, then of the output
///   gradient times the normalised input. BackwardWeights reads them as they are.
///
/// Before Forward and BackwardData read these, the workers replace each sample's by those of its whole group.
struct BatchNorm : Light {
  double epsilon = 1e-5;
  double momentum = 0.1;  ///< a step's share in the running statistics
  bool frozen = false;    ///< set by the planner: only Forward and BackwardData apply, by the running statistics

  static std::string describe() { return "batch_norm"; }
  Shape output_shape(const Shape& input) const;
  static std::vector<ParameterSpec> parameters(const Shape& input);
  Signature signature(Pass pass) const;
};

/// The rules of the norms whose statistics are of one sample. Their backward passes take those again from the input.
struct SampleNorm : Light {
  double epsilon = 1e-5;
  bool affine = true;  ///< whether it has a weight and a bias

  Shape output_shape(const Shape& input) const;
  std::vector<ParameterSpec> parameters(const Shape& input) const;
  Signature signature(Pass pass) const;
};

/// torch.nn.LayerNorm over the channels of each pixel.
struct LayerNorm : SampleNorm {
  static std::string describe() { return "layer_norm"; }
};

/// torch.nn.GroupNorm
struct GroupNorm : SampleNorm {
  int64_t groups = 1;

  std::string describe() const;
  Shape output_shape(const Shape& input) const;
};

/// Over the channels of each pixel.
struct Softmax : Weightless {
  static std::string describe() { return "softmax"; }
  static Shape output_shape(const Shape& input) { return input; }
  static Signature signature(Pass pass);
};

}  // namespace convoy
