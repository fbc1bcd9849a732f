#pragma once

#include "graph/signature.h"

// The ops that join two inputs. A layer may give one more than two, which are then joined from the left.

namespace convoy {

struct Join : Weightless {
  /// For a join whose gradients follow from its output gradient alone.
  static Signature signature(Pass pass);
};

/// The inputs have the same number of axes. Along each, their sizes are equal, or one is 1 and is repeated.
Shape broadcast_shape(const Shape& input, const Shape& other);

struct Add : Join {
  static std::string describe() { return "add"; }
  static Shape output_shape(const Shape& input, const Shape& other) { return broadcast_shape(input, other); }
};

struct Multiply : Join {
  static std::string describe() { return "multiply"; }
  static Shape output_shape(const Shape& input, const Shape& other) { return broadcast_shape(input, other); }
  static Signature signature(Pass pass);
};

struct Concat : Join {
  int64_t axis = 0;

  std::string describe() const;
  Shape output_shape(const Shape& input, const Shape& other) const;
  static Signature signature(Pass pass);
};

}  // namespace convoy
