#pragma once

#include "graph/signature.h"

namespace convoy {

/// An op with no input, whose output for every sample is its weight. It supplies the operand of a learned or fixed
/// shift or scale. The weight is in PyTorch's layout, and the output has its channels innermost.
struct Constant : Light {
  Shape shape;
  float value = 0;  ///< The initial value of every element.
  bool trained = true;

  std::string describe() const { return trained ? "constant, trained" : "constant"; }
  Shape output_shape(const Shape& input) const;
  std::vector<ParameterSpec> parameters(const Shape& input) const;
  static Signature signature(Pass pass);
};

}  // namespace convoy
