#pragma once

#include "graph/signature.h"

// The ops that join two inputs. A layer may list more than two inputs, which are then joined pairwise from the left.

namespace convoy {

/// Base of the ops that take two inputs, Role::Input and Role::Other.
struct Join : Weightless {
  /// The signature of a join whose input gradients depend only on its output gradient.
  static Signature signature(Pass pass);
};

/// The shape that the two inputs broadcast to. Throws Error unless they have the same number of axes, and along each
/// axis equal sizes or a size of 1.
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
