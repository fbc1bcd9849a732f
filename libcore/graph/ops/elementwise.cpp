#include "graph/ops/elementwise.h"

#include <fmt/core.h>

#include "base/error.h"

namespace convoy {

Signature Activation::signature(Pass pass) const {
  if (pass == Pass::BackwardData) return {{Role::OutputGradient, slope_source()}, {Role::InputGradient}, true};
  return {{Role::Input}, {Role::Output}, true};
}

std::string Dropout::describe() const { return fmt::format("dropout {}", rate); }

Shape Dropout::output_shape(const Shape& input) const {
  if (rate >= 0 && rate < 1) return input;
  throw Error("its rate must be at least 0 and below 1");
}

Signature Dropout::signature(Pass pass) {
  if (pass == Pass::BackwardData) return {{Role::OutputGradient}, {Role::InputGradient}, true};
  return {{Role::Input}, {Role::Output}, true};
}

}  // namespace convoy
