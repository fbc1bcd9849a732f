#pragma once

#include "graph/signature.h"

namespace convoy {

/// torch.nn.Flatten. The row is in PyTorch's order, channel by channel, so that the next layer's weights are too.
struct Flatten : Weightless {
  static std::string describe() { return "flatten"; }
  static Shape output_shape(const Shape& input) { return {element_count(input)}; }

  static Signature signature(Pass pass) {
    if (pass == Pass::BackwardData) return {{Role::OutputGradient}, {Role::InputGradient}};
    return {{Role::Input}, {Role::Output}};
  }
};

}  // namespace convoy
