#pragma once

#include "graph/signature.h"

namespace convoy {

/// Reads nothing, and gives every sample its weight: the operand of a learned or fixed shift or scale. The weight is in
/// PyTorch's layout, and the output in a sample's.
struct Constant : Light {
  Shape shape;
  float value = 0;  ///< that it starts with
  bool trained = true;

  std::string describe() const { return trained ? "constant, trained" : "constant"; }
  Shape output_shape(const Shape& input) const;
  std::vector<ParameterSpec> parameters(const Shape& input) const;
  static Signature signature(Pass pass);
};

}  // namespace convoy
