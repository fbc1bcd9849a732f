#pragma once

#include "graph/signature.h"

// The normalising ops. A sample's channels are its first axis, and its pixels are all the other axes; a row is one
// pixel. Variances are divided by n, not n - 1. A weight and a bias have one value for each channel.

namespace convoy {

/// torch.nn.BatchNorm2d and 1d. In training, each direction has two passes, and every kernel treats each sample by
/// itself:
///
/// - Sums writes each sample's Statistics: the channels' means over its pixels, then their variances.
/// - BackwardSums writes each sample's GradientStatistics: the means over its pixels of the output gradient, then of
///   the output gradient times the normalised input. BackwardWeights reads these per-sample values.
///
/// Before Forward and BackwardData, a BatchNormSync replaces each sample's statistics by those of its whole group of
/// samples; see NormGroups.
struct BatchNorm : Light {
  double epsilon = 1e-5;
  double momentum = 0.1;  ///< The weight of one step's statistics in the running statistics.
  /// Set by make_program() if weight and bias are both frozen. The norm then uses its running statistics, and has only
  /// the passes Forward and BackwardData.
  bool frozen = false;

  static std::string describe() { return "batch_norm"; }
  Shape output_shape(const Shape& input) const;
  static std::vector<ParameterSpec> parameters(const Shape& input);
  Signature signature(Pass pass) const;
};

/// Base of the norms whose statistics come from one sample. Their backward passes recompute the statistics from the
/// input.
struct SampleNorm : Light {
  double epsilon = 1e-5;
  bool affine = true;      ///< Whether the norm has a weight and, if it is centred, a bias.
  bool is_centred = true;  ///< Whether the mean is subtracted.

  bool has_bias() const { return affine && is_centred; }

  Shape output_shape(const Shape& input) const;
  std::vector<ParameterSpec> parameters(const Shape& input) const;
  Signature signature(Pass pass) const;
};

/// torch.nn.LayerNorm over the channels of each pixel, or RMSNorm if it is not centred.
struct LayerNorm : SampleNorm {
  static LayerNorm rms(double epsilon) { return {{.epsilon = epsilon, .is_centred = false}}; }

  std::string describe() const { return is_centred ? "layer_norm" : "rms_norm"; }
};

/// torch.nn.GroupNorm
struct GroupNorm : SampleNorm {
  int64_t groups = 1;

  std::string describe() const;
  Shape output_shape(const Shape& input) const;
};

/// Softmax over the channels of each pixel.
struct Softmax : Weightless {
  static std::string describe() { return "softmax"; }
  static Shape output_shape(const Shape& input) { return input; }
  static Signature signature(Pass pass);
};

}  // namespace convoy
