#include "graph/ops/joining.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"

namespace convoy {
namespace {

Error misfit(const Shape& input, const Shape& other, const std::string& rule) {
  return Error(fmt::format("its inputs {} and {} do not fit each other", shape_text(input), shape_text(other)), rule);
}

}  // namespace

Signature Join::signature(Pass pass) {
  if (pass == Pass::BackwardData) return {{Role::OutputGradient}, {Role::InputGradient}};
  if (pass == Pass::BackwardOther) return {{Role::OutputGradient}, {Role::OtherGradient}};
  return {{Role::Input, Role::Other}, {Role::Output}, true};
}

Shape broadcast_shape(const Shape& input, const Shape& other) {
  Shape output;
  for (size_t axis = 0; axis < input.size() && input.size() == other.size(); ++axis) {
    if (input[axis] == other[axis] || input[axis] == 1 || other[axis] == 1)
      output.push_back(std::max(input[axis], other[axis]));
  }
  if (output.size() == input.size()) return output;
  throw misfit(input, other, "they need the same number of axes, and along each the same size or a size of 1");
}

Signature Multiply::signature(Pass pass) {
  Signature signature = Join::signature(pass);
  if (pass == Pass::BackwardData) signature.reads.push_back(Role::Other);
  if (pass == Pass::BackwardOther) signature.reads.push_back(Role::Input);
  return signature;
}

std::string Concat::describe() const { return axis == 0 ? "concat" : fmt::format("concat along {}", axis); }

Shape Concat::output_shape(const Shape& input, const Shape& other) const {
  if (axis < 0 || axis >= std::ssize(input)) {
    throw Error(fmt::format("its input, {}, has no axis {}", shape_text(input), axis),
                "count the axes from 0, without the batch");
  }
  Shape output = input;
  if (other.size() == input.size()) output[axis] = other[axis];
  if (output != other) throw misfit(input, other, fmt::format("they may differ only along axis {}", axis));
  output[axis] += input[axis];
  return output;
}

Signature Concat::signature(Pass pass) {
  Signature signature = Join::signature(pass);
  signature.in_place = false;
  return signature;
}

}  // namespace convoy
