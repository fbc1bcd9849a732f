#pragma once

#include <string>

#include "base/random.h"
#include "graph/graph.h"

namespace convoy {

/// A small, fitted network with any ops in any valid order. It has at least one dense layer, and `outputs` outputs.
inline Graph random_graph(uint64_t seed, int64_t outputs) {
  uint64_t counter = 0;
  const auto draw = [&](int64_t least, int64_t most) {
    return least + static_cast<int64_t>(RandomKey(seed).bits(counter++) % (most - least + 1));
  };
  Graph graph{.input_shape = draw(0, 3) == 0 ? Shape{draw(1, 20)} : Shape{draw(1, 3), draw(3, 9), draw(3, 9)}};
  Shape shape = graph.input_shape;
  const auto add = [&](const Op& op) {
    graph.layers.push_back({std::to_string(graph.layers.size()), op});
    shape = output_shape(op, shape);
  };
  const auto window = [&] {
    Window drawn;
    for (size_t axis = 0; axis < 2; ++axis) {
      drawn.kernel[axis] = draw(1, std::min<int64_t>(3, shape[axis + 1]));
      drawn.stride[axis] = draw(1, 2);
      drawn.padding[axis] = draw(0, drawn.kernel[axis] / 2);
    }
    return drawn;
  };
  const auto activation = [&] { return Activation{.kind = static_cast<ActivationKind>(draw(0, 4))}; };

  for (int64_t left = draw(0, 9); left > 0; --left) {
    const int64_t choice = draw(0, 9);
    if (choice < 3) {
      add(activation());
    } else if (choice == 3) {
      add(Dropout{.rate = 0.25});
    } else if (shape.size() == 1) {
      add(Dense{draw(2, 20), draw(0, 3) > 0});
    } else if (choice < 6) {
      add(Conv{draw(1, 6), window(), draw(0, 3) > 0});
    } else if (choice < 8) {
      add(MaxPool{.window = window()});
    } else {
      add(choice == 8 ? Op(AvgPool{.window = window()}) : Op(Flatten{}));
    }
  }
  if (shape.size() > 1) add(Flatten{});
  add(Dense{outputs});
  if (draw(0, 3) == 0) add(activation());
  return graph;
}

}  // namespace convoy
