#include "graph/ops/reshaping.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"

namespace convoy {

Shape Reshape::output_shape(const Shape& input) const {
  Shape output = shape;
  const auto open = std::ranges::find(output, -1);
  if (open != output.end()) *open = 1;
  if (output.empty() || std::ranges::min(output) < 1) throw Error("its shape needs sizes from 1, and at most one -1");
  if (open != output.end()) *open = element_count(input) / element_count(output);
  if (element_count(output) == element_count(input)) return output;
  throw Error(fmt::format("its input, {}, does not fill the shape {}", shape_text(input), shape_text(shape)),
              "leave the batch out of the shape; one size may be -1");
}

Shape Transpose::output_shape(const Shape& input) const {
  Shape output(input.size());
  std::iota(output.begin(), output.end(), 0);
  if (!std::ranges::is_permutation(axes, output)) {
    throw Error(fmt::format("it must list each axis of its input, {}, once", shape_text(input)),
                "count the axes from 0, without the batch");
  }
  std::ranges::transform(axes, output.begin(), [&](int64_t axis) { return input[axis]; });
  return output;
}

std::string Pad::describe() const {
  const std::string filling = mode == PadMode::Constant ? fmt::format("with {}", value) : kPadModeNames.name(mode);
  return fmt::format("pad {} and {} {}", shape_text(before), shape_text(after), filling);
}

Shape Pad::output_shape(const Shape& input) const {
  if (before.size() != input.size() || after.size() != input.size()) {
    throw Error(fmt::format("`before` and `after` need an amount for each axis of its input, {}", shape_text(input)));
  }
  if (std::isnan(value)) throw Error("its value must be a number");
  Shape output;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    const int64_t least = mode == PadMode::Constant ? 1 - input[axis] : 0;
    const int64_t most = mode == PadMode::Reflect ? input[axis] - 1 : kMaxElements;
    if (std::min(before[axis], after[axis]) < least || std::max(before[axis], after[axis]) > most) {
      throw Error(fmt::format("the amounts for axis {} of its input, {}, must be from {} to {}", axis,
                              shape_text(input), least, most));
    }
    output.push_back(before[axis] + input[axis] + after[axis]);
    if (output.back() < 1) throw Error(fmt::format("it cuts off all of its input, {}", shape_text(input)));
  }
  return output;
}

}  // namespace convoy
