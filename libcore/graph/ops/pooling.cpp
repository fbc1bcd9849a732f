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

void check_covers(const Window& window, size_t axis, int64_t places, int64_t size) {
  if (!always_covers(window, axis, places, size))
    throw Error("at some places its window holds nothing but padding", "use less padding");
}

void check_pixels_fit_record(const Shape& input) {
  if (pixel_count(input) > std::numeric_limits<int32_t>::max()) throw Error("its input has over 2^31 pixels");
}

Shape pooled_shape(const Window& window, const Shape& input) {
  Shape output = window.slide_over(input, input[0]);
  check_pixels_fit_record(input);
  for (size_t axis = 0; axis < 2; ++axis)
    check_covers(window.as_plane(input), axis, as_image(output)[axis + 1], as_image(input)[axis + 1]);
  return output;
}

Shape pooled_shape(const Window3d& window, const Shape& input) {
  Shape output = window.slide_over(input, input[0]);
  check_pixels_fit_record(input);
  for (size_t axis = 0; axis < 3; ++axis) check_covers(window.along(axis), 1, output[axis + 1], input[axis + 1]);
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

Shape MaxPool3d::output_shape(const Shape& input) const { return pooled_shape(window, input); }

std::string AvgPool3d::describe() const {
  return fmt::format("avg_pool3d {}{}", window.describe(), count_padding ? "" : ", padding not counted");
}

Shape AvgPool3d::output_shape(const Shape& input) const { return pooled_shape(window, input); }

Shape MaskedPool::output_shape(const Shape& input, const Shape& other) {
  Shape mask = input;
  mask[0] = 1;
  if (input.size() < 2 || other != mask) {
    throw Error(fmt::format("it needs values [channels, items] and a mask [1, items], but its inputs are {} and {}",
                            shape_text(input), shape_text(other)),
                "give it two inputs, the values first; a `reshape` to [1, -1] makes a mask of a row");
  }
  check_pixels_fit_record(input);
  return {input[0]};
}

Signature MaskedAvgPool::signature(Pass pass) {
  if (pass == Pass::BackwardData) return {{Role::OutputGradient, Role::Other}, {Role::InputGradient}};
  return {{Role::Input, Role::Other}, {Role::Output}};
}

Signature MaskedMaxPool::signature(Pass pass) {
  Signature signature = MaxPool::signature(pass);
  if (!is_backward_pass(pass)) signature.reads.push_back(Role::Other);
  return signature;
}

}  // namespace convoy
