#pragma once

#include "graph/ops/window.h"
#include "graph/signature.h"

// The ops that multiply by a weight and add a bias.

namespace convoy {

/// torch.nn.Linear
struct Dense {
  int64_t outputs = 0;  ///< 0 in a head whose width fit_graph() has yet to take from the data.
  bool bias = true;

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

}  // namespace convoy
