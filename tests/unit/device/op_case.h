#pragma once

#include <vector>

#include "graph/op.h"

namespace convoy {

struct OpCase {
  Op op;
  Shape input;
  std::vector<float> input_values;  ///< to draw the inputs from; if empty, they are uniform in [-1, 1)
  Shape other;                      ///< of a join
};

}  // namespace convoy
