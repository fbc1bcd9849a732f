#pragma once

#include <algorithm>
#include <string>

#include "base/random.h"
#include "graph/graph.h"

namespace convoy {

class RandomGraphBuilder {
 public:
  explicit RandomGraphBuilder(uint64_t seed) : key_(seed) {
    graph_.input_shape() = draw(0, 3) == 0 ? Shape{draw(1, 20)} : Shape{draw(1, 3), draw(3, 9), draw(3, 9)};
    shapes_ = {graph_.input_shape()};
  }

  Graph build(int64_t outputs) && {
    for (int64_t left = draw(0, 12); left > 0; --left) {
      const int64_t choice = draw(0, 15);
      if (choice < 3) add(activation());
      if (choice == 3) add(Dropout{.rate = 0.25});
      // What a norm gets here may be all but constant, and a small epsilon would then blow its rounding up.
      if (choice == 4 || choice == 5) add(BatchNorm{.epsilon = 0.1});
      if (choice == 6) add(draw(0, 1) == 0 ? Op(LayerNorm{{.epsilon = 0.1}}) : Op(Softmax{}));
      if (choice >= 7 && choice < 10) add_join();
      if (choice >= 10) add(shape().size() == 1 ? Op(Dense{draw(2, 20), draw(0, 3) > 0}) : image_op());
    }
    if (shape().size() > 1) add(Flatten{});
    add(Dense{outputs});
    if (draw(0, 3) == 0) add(activation());
    return std::move(graph_);
  }

 private:
  int64_t draw(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(key_.bits(counter_++) % (most - least + 1));
  }

  const Shape& shape() const { return shapes_.back(); }
  static std::string name_of(ValueId value) { return value == 0 ? kInputName : std::to_string(value - 1); }

  void add(const Op& op, const std::vector<std::string>& inputs = {}) {
    graph_.layers.push_back({std::to_string(graph_.layers.size()), op, inputs});
    shapes_ = infer_shapes(graph_);
  }

  Activation activation() { return Activation::usual(static_cast<ActivationKind>(draw(0, 9))); }

  Op image_op() {
    Window window;
    for (size_t axis = 0; axis < 2; ++axis) {
      window.kernel[axis] = draw(1, std::min<int64_t>(3, shape()[axis + 1]));
      window.stride[axis] = draw(1, 2);
      window.padding[axis] = draw(0, window.kernel[axis] / 2);
    }
    const int64_t choice = draw(0, 6);
    if (choice < 3) return Conv{draw(1, 6), window, draw(0, 3) > 0};
    if (choice < 5) return MaxPool{.window = window};
    if (draw(0, 2) == 0) window = {.form = WindowForm::Whole};
    return choice == 5 ? Op(AvgPool{.window = window}) : Op(Flatten{});
  }

  /// Of the last value and one or two that fit it, which may be that value again or a constant.
  void add_join() {
    const std::vector<Op> joins{Add{}, Multiply{}, Concat{}};
    const Op& op = joins[draw(0, 2)];
    std::vector<std::string> inputs{name_of(shapes_.size() - 1)};
    for (int64_t more = draw(1, 2); more > 0; --more) {
      std::vector<ValueId> fitting;
      for (ValueId value = 0; value < shapes_.size(); ++value) {
        const bool same_pixels =
            std::equal(shape().begin() + 1, shape().end(), shapes_[value].begin() + 1, shapes_[value].end());
        if (std::holds_alternative<Concat>(op) ? same_pixels : shapes_[value] == shape()) fitting.push_back(value);
      }
      const bool first = draw(0, 1) == 0;
      inputs.insert(first ? inputs.begin() : inputs.end(), name_of(fitting[draw(0, std::ssize(fitting) - 1)]));
    }
    if (!std::holds_alternative<Concat>(op) && draw(0, 2) == 0) {
      Shape channels(shape().size(), 1);
      channels[0] = shape()[0];
      inputs.push_back(std::to_string(graph_.layers.size()));
      graph_.layers.push_back({inputs.back(), Constant{.shape = channels, .value = 0.5, .trained = draw(0, 2) > 0}});
    }
    add(op, inputs);
  }

  RandomKey key_;
  uint64_t counter_ = 0;
  Graph graph_;
  std::vector<Shape> shapes_;
};

/// A small, fitted network with branches, of many ops in any valid order. It ends in a dense layer of `outputs`.
inline Graph random_graph(uint64_t seed, int64_t outputs) { return RandomGraphBuilder(seed).build(outputs); }

}  // namespace convoy
