#pragma once

#include "graph/ops/window3d.h"
#include "graph/signature.h"

// The ops that multiply by a weight and add a bias.

namespace convoy {

/// torch.nn.Linear, on a row or on each token of a sequence [features, tokens]. A device's kernels take only rows, and
/// a plan gives them tokens as rows.
struct Dense {
  int64_t outputs = 0;  ///< 0 in a head whose width fit_graph() has yet to take from the data.
  bool bias = true;
  double init_std = 0;  ///< If not 0, the initial weight is normal with this deviation, and the initial bias is zero.

  std::string describe() const;
  Shape output_shape(const Shape& input) const;
  std::vector<ParameterSpec> parameters(const Shape& input) const;
  int64_t multiply_adds(const Shape& input) const;
  Signature signature(Pass pass) const;
};

/// torch.nn.Conv2d and 1d
struct Conv {
  int64_t channels = 0;
  Window window;
  bool bias = true;
  int64_t groups = 1;
  bool he_init = false;  ///< Whether the initial weight is normal with a variance of 2 / fan-out (He).

  std::string describe() const;
  Shape output_shape(const Shape& input) const;
  std::vector<ParameterSpec> parameters(const Shape& input) const;
  int64_t multiply_adds(const Shape& input) const;
  Signature signature(Pass pass) const;
};

/// torch.nn.Conv3d
struct Conv3d {
  int64_t channels = 0;
  Window3d window;
  bool bias = true;
  int64_t groups = 1;
  bool he_init = false;

  std::string describe() const;
  Shape output_shape(const Shape& input) const;
  std::vector<ParameterSpec> parameters(const Shape& input) const;
  int64_t multiply_adds(const Shape& input) const;
  Signature signature(Pass pass) const;
};

/// torch.nn.ConvTranspose2d and 1d. The weight is [input channels, channels / groups, kernel...]. The window's padding
/// is cut off the output, and `output_padding` is then added to its end.
struct ConvTranspose {
  int64_t channels = 0;
  Window window;
  bool bias = true;
  int64_t groups = 1;
  Window::Pair output_padding{0, 0};

  std::string describe() const;
  Shape output_shape(const Shape& input) const;
  std::vector<ParameterSpec> parameters(const Shape& input) const;
  int64_t multiply_adds(const Shape& input) const;
  Signature signature(Pass pass) const;

  /// The convolution, without a bias, that takes this op's output to its input with the same weight. Its backward pass
  /// is this op's forward pass, and the other way round.
  Conv adjoint(const Shape& input) const;
};

/// torch.nn.ConvTranspose3d; see ConvTranspose.
struct ConvTranspose3d {
  int64_t channels = 0;
  Window3d window;
  bool bias = true;
  int64_t groups = 1;
  Window3d::Triple output_padding{0, 0, 0};

  std::string describe() const;
  Shape output_shape(const Shape& input) const;
  std::vector<ParameterSpec> parameters(const Shape& input) const;
  int64_t multiply_adds(const Shape& input) const;
  Signature signature(Pass pass) const;

  Conv3d adjoint(const Shape& input) const;
};

}  // namespace convoy
