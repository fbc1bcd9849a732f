#include "graph/ops/window.h"

#include <fmt/core.h>

#include "base/error.h"

namespace convoy {
namespace {

constexpr int64_t kLargestWindow = int64_t{1} << 20;

std::string pair_text(const Window::Pair& pair) { return fmt::format("{}x{}", pair[0], pair[1]); }

}  // namespace

Shape Window::slide_over(const Shape& input, int64_t channels) const {
  if (input.size() != 3) {
    throw Error(fmt::format("it needs an image, [channels, height, width], but its input is {}", shape_text(input)),
                "for rows of numbers use the mlp or linear preset; for images, shard an array of 3 or 4 dimensions");
  }
  Shape output{channels};
  for (size_t axis = 0; axis < 2; ++axis) {
    if (std::min(kernel[axis], stride[axis]) < 1 || padding[axis] < 0 ||
        std::max({kernel[axis], stride[axis], padding[axis]}) > kLargestWindow) {
      throw Error("its kernel and stride must be from 1, and its padding from 0, up to 1,048,576");
    }
    const int64_t room = input[axis + 1] + 2 * padding[axis] - kernel[axis];
    if (room < 0) {
      throw Error(fmt::format("its {} kernel is larger than its input, {}", pair_text(kernel), shape_text(input)),
                  "use larger images, or a model that shrinks them less");
    }
    output.push_back(room / stride[axis] + 1);
  }
  return output;
}

std::string Window::describe() const {
  std::string text = pair_text(kernel);
  if (stride != Pair{1, 1}) text += " stride " + pair_text(stride);
  if (padding != Pair{0, 0}) text += " pad " + pair_text(padding);
  return text;
}

}  // namespace convoy
