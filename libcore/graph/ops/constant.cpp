#include "graph/ops/constant.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"

namespace convoy {

Shape Constant::output_shape(const Shape& /*input*/) const {
  if (shape.empty() || std::ranges::min(shape) < 1) throw Error("it needs a shape, with sizes from 1");
  if (!std::isfinite(value)) throw Error("its value must be finite");
  return shape;
}

std::vector<ParameterSpec> Constant::parameters(const Shape& /*input*/) const {
  return {{Role::Weight, shape, Draw::Constant, value, trained}};
}

Signature Constant::signature(Pass pass) {
  if (pass == Pass::BackwardWeights) return {{Role::OutputGradient}, {Role::WeightGradient}};
  return {{Role::Weight}, {Role::Output}};
}

}  // namespace convoy
