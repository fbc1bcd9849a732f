#include "graph/ops/window3d.h"

#include <fmt/format.h>

#include "base/error.h"

namespace convoy {
namespace {

std::string triple_text(const Window3d::Triple& triple) {
  return fmt::format("{}x{}x{}", triple[0], triple[1], triple[2]);
}

}  // namespace

void check_is_volume(const Shape& input) {
  if (input.size() == 4) return;
  throw Error(
      fmt::format("it needs a volume, [channels, depth, height, width], but its input is {}", shape_text(input)),
      "use the layer's 1-D or 2-D form, or put a `reshape` before it");
}

Shape as_volume(const Shape& sample) {
  Shape volume = sample;
  volume.insert(volume.begin() + 1, 4 - sample.size(), 1);
  return volume;
}

Shape Window3d::slide_over(const Shape& input, int64_t channels) const {
  check_is_volume(input);
  Shape output{channels};
  for (size_t axis = 0; axis < 3; ++axis) output.push_back(along(axis).places(1, input[axis + 1]));
  if (std::count(output.begin() + 1, output.end(), 0) == 0) return output;
  throw Error(fmt::format("its {} kernel is larger than its input, {}",
                          triple_text({along(0).reach(1), along(1).reach(1), along(2).reach(1)}), shape_text(input)),
              "use larger volumes, or a model that shrinks them less");
}

Window Window3d::along(size_t axis) const {
  return {.kernel = {1, kernel[axis]},
          .stride = {1, stride[axis]},
          .padding = {0, padding[axis]},
          .end_padding = Window::Pair{0, padding_after()[axis]},
          .dilation = {1, dilation[axis]},
          .ceil_mode = ceil_mode,
          .form = WindowForm::Line};
}

Window Window3d::plane() const {
  const auto last_two = [](const Triple& triple) { return Window::Pair{triple[1], triple[2]}; };
  return {last_two(kernel),          last_two(stride),   last_two(padding),
          last_two(padding_after()), last_two(dilation), ceil_mode};
}

std::string Window3d::describe() const {
  std::string text = triple_text(kernel);
  if (stride != Window3d().stride) text += " stride " + triple_text(stride);
  if (dilation != Window3d().dilation) text += " dilation " + triple_text(dilation);
  if (padding != Triple{} || padding_after() != Triple{}) text += " pad " + triple_text(padding);
  if (padding_after() != padding) text += " and " + triple_text(padding_after());
  return ceil_mode ? text + " ceil" : text;
}

}  // namespace convoy
