#include "graph/presets/unet.h"

#include <fmt/format.h>

namespace convoy {
namespace {

using Sizes = Window3d::Triple;

class UnetBuilder {
 public:
  /// Any other input gets the layers for an image, whose shape rule then says what is wrong.
  explicit UnetBuilder(const Shape& input)
      : input_(input.size() >= 2 && input.size() <= 4 ? input : Shape{1, 1, 1}), axes_(input_.size() - 1) {}

  Graph build(const std::vector<int64_t>& widths) && {
    const Shape volume = as_volume(input_);
    add_level(widths, 0, {volume[1], volume[2], volume[3]});
    add("head", conv(0, {}, true));
    return std::move(graph_);
  }

 private:
  /// Adds a level and all that lies below it.
  void add_level(const std::vector<int64_t>& widths, size_t level, const Sizes& sizes) {
    add_block(fmt::format("down.{}", level), widths[level]);
    if (level + 1 == widths.size()) return;
    const std::string skip = graph_.layers.back().name;

    Window3d halving;
    Sizes halved{};
    Pad pad{.before = Shape(axes_ + 1), .after = {0}};
    for (size_t axis = 0; axis < 3; ++axis) {
      halving.kernel[axis] = halving.stride[axis] = sizes[axis] > 1 ? 2 : 1;
      halved[axis] = sizes[axis] / halving.stride[axis];
      if (axis + axes_ >= 3) pad.after.push_back(sizes[axis] % halving.stride[axis]);
    }
    add(fmt::format("pool.{}", level),
        axes_ == 3 ? Op(MaxPool3d{.window = halving}) : MaxPool{.window = flattened(halving)});
    add_level(widths, level + 1, halved);

    const size_t step = widths.size() - 2 - level;
    add(fmt::format("up.{}", step),
        axes_ == 3 ? Op(ConvTranspose3d{widths[level], halving}) : ConvTranspose{widths[level], flattened(halving)});
    if (pad.after != pad.before) add(fmt::format("pad.{}", step), pad);
    add(fmt::format("concat.{}", step), Concat{}, {skip, graph_.layers.back().name});
    add_block(fmt::format("decode.{}", step), widths[level]);
  }

  void add_block(const std::string& name, int64_t width) {
    const Op same = conv(width, {.kernel = {3, 3, 3}, .padding = {1, 1, 1}}, false);
    int index = 0;
    for (int repeat = 0; repeat < 2; ++repeat) {
      for (const Op& op : {same, Op(BatchNorm{}), Op(Activation{})}) add(fmt::format("{}.{}", name, index++), op);
    }
  }

  Op conv(int64_t channels, const Window3d& window, bool bias) const {
    return axes_ == 3 ? Op(Conv3d{channels, window, bias}) : Conv{channels, flattened(window), bias};
  }

  Window flattened(const Window3d& window) const { return axes_ == 2 ? window.plane() : window.along(2); }

  void add(const std::string& name, const Op& op, const std::vector<std::string>& inputs = {}) {
    graph_.layers.push_back({name, op, inputs});
  }

  Shape input_;
  size_t axes_;  // after the channels
  Graph graph_;
};

}  // namespace

Graph unet_graph(const std::vector<int64_t>& widths, const Shape& input_shape) {
  return UnetBuilder(input_shape).build(widths);
}

}  // namespace convoy
