#include "graph/ops/window.h"

#include <fmt/format.h>

#include "base/error.h"
#include "graph/signature.h"

namespace convoy {
namespace {

void check_settings(const Window& window, size_t axis) {
  const auto [least_step, largest_step] =
      std::minmax({window.kernel[axis], window.stride[axis], window.dilation[axis]});
  const auto [least_margin, largest_margin] = std::minmax({window.padding[axis], window.padding_after()[axis]});
  if (least_step < 1 || least_margin < 0 || std::max(largest_step, largest_margin) > kLargestWindow) {
    throw Error("its kernel, stride and dilation must be from 1, and its padding from 0, up to 1,048,576");
  }
}

std::string pair_text(const Window& window, const Window::Pair& pair) {
  return window.form == WindowForm::Line ? std::to_string(pair[1]) : fmt::format("{}x{}", pair[0], pair[1]);
}

}  // namespace

Shape as_image(const Shape& sample) { return sample.size() == 3 ? sample : Shape{sample[0], 1, pixel_count(sample)}; }

void Window::check_axes(const Shape& input) const {
  if (form == WindowForm::Line && input.size() != 2) {
    throw Error(fmt::format("it needs [channels, length], but its input is {}", shape_text(input)),
                "put a layer such as `layer { reshape { shape: [1, -1] } }` before it");
  }
  if (form == WindowForm::Plane ? input.size() != 3 : input.size() < 2) {
    throw Error(
        fmt::format("it needs an image, [channels, height, width], but its input is {}", shape_text(input)),
        input.size() == 4
            ? "for volumes use the layer's 3-D form, such as conv3d, or the unet preset"
            : "for rows of numbers use the mlp or linear preset; for images, shard an array of 3 or 4 dimensions");
  }
}

int64_t Window::places(size_t axis, int64_t size) const {
  check_settings(*this, axis);
  const int64_t room = size + padding[axis] + padding_after()[axis] - reach(axis);
  const int64_t whole = room < 0 ? 0 : room / stride[axis] + 1;
  const bool hangs_over = room > -stride[axis] && room % stride[axis] != 0;
  return ceil_mode && hangs_over && start(axis, whole) < size ? whole + 1 : whole;
}

Shape Window::slide_over(const Shape& input, int64_t channels) const {
  check_axes(input);
  Shape output(input.size(), 1);
  output[0] = channels;
  if (form == WindowForm::Whole) return output;

  const Shape image = as_image(input);
  for (size_t axis = form == WindowForm::Line ? 1 : 0; axis < 2; ++axis) {
    output[output.size() - 2 + axis] = places(axis, image[axis + 1]);
    if (output[output.size() - 2 + axis] == 0) {
      throw Error(fmt::format("its {} kernel is larger than its input, {}", pair_text(*this, {reach(0), reach(1)}),
                              shape_text(input)),
                  "use larger images, or a model that shrinks them less");
    }
  }
  return output;
}

Window Window::as_plane(const Shape& input) const {
  const Shape image = as_image(input);
  Window plane = form == WindowForm::Whole ? Window{.kernel = {image[1], image[2]}} : *this;
  plane.form = WindowForm::Plane;
  return plane;
}

std::string Window::describe() const {
  if (form == WindowForm::Whole) return "global";
  std::string text = pair_text(*this, kernel);
  const auto add = [&](const char* word, const Pair& pair) {
    text += fmt::format(" {} {}", word, pair_text(*this, pair));
  };
  if (stride != Pair{1, 1}) add("stride", stride);
  if (dilation != Pair{1, 1}) add("dilation", dilation);
  if (is_padded()) add("pad", padding);
  if (padding_after() != padding) add("and", padding_after());
  return ceil_mode ? text + " ceil" : text;
}

}  // namespace convoy
