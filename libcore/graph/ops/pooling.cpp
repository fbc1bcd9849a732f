#include "graph/ops/pooling.h"

#include <fmt/format.h>

#include <limits>

#include "base/error.h"

namespace convoy {
namespace {

/// Whether the window has a pixel of the input at each of its `places`.
bool always_covers(const Window& window, size_t axis, int64_t places, int64_t size) {
  // Past the first padding the first tap is such a pixel, until it leaves the input for good.
  for (int64_t place = 0; place < places && window.start(axis, place) < 0; ++place) {
    if (window.covered(axis, place, size).empty()) return false;
  }
  return window.start(axis, places - 1) < size;
}

Shape pooled_shape(const Window& window, const Shape& input) {
  Shape output = window.slide_over(input, input[0]);
  if (pixel_count(input) > std::numeric_limits<int32_t>::max()) throw Error("its input has over 2^31 pixels");
  for (size_t axis = 0; axis < 2; ++axis) {
    if (!always_covers(window.as_plane(input), axis, as_image(output)[axis + 1], as_image(input)[axis + 1]))
      throw Error("at some places its window holds nothing but padding", "use less padding");
  }
  return output;
}

}  // namespace

Shape MaxPool::output_shape(const Shape& input) const { return pooled_shape(window, input); }

Signature MaxPool::signature(Pass pass) {
  if (pass == Pass::Inference) return {{Role::Input}, {Role::Output}};
  if (pass == Pass::Forward) return {{Role::Input}, {Role::Output, Role::Record}};
  return {{Role::OutputGradient, Role::Record}, {Role::InputGradient}};
}

std::string AvgPool::describe() const {
  return fmt::format("avg_pool {}{}", window.describe(), count_padding ? "" : ", padding not counted");
}

Shape AvgPool::output_shape(const Shape& input) const { return pooled_shape(window, input); }

}  // namespace convoy
