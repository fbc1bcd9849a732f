// The shape rules and the text of transposed convolutions, ops on volumes, resizing, embeddings and masked pools, and
// the U-Net that is built of them.

#include <gtest/gtest.h>

#include "graph/graph_text.h"
#include "graph/parameters.h"
#include "graph/presets/presets.h"
#include "support/errors.h"

namespace convoy {
namespace {

/// Reads one layer, and checks that it survives being written.
Op op_from_text(const std::string& text) {
  const Graph graph = parse_graph("layer { " + text + " }");
  const Graph again = parse_graph(graph_text(graph));
  EXPECT_EQ(graph_text(again), graph_text(graph));
  EXPECT_EQ(describe(again.layers[0].op), describe(graph.layers[0].op));
  return again.layers[0].op;
}

Shape shape_after(const std::string& text, const Shape& input, const Shape& other = {}) {
  return output_shape(op_from_text(text), input, other);
}

testing::AssertionResult is_refused(const std::string& text, const Shape& input, const std::string& message) {
  return fails_with(message, [&] { shape_after(text, input); });
}

TEST(ConvTranspose, HasPyTorchsShapes) {
  EXPECT_EQ(shape_after("conv_transpose { channels: 4 kernel: 2 stride: 2 }", {8, 3, 5}), (Shape{4, 6, 10}));
  EXPECT_EQ(shape_after("conv_transpose1d { channels: 4 kernel: 3 stride: 2 padding: 1 output_padding: 1 }", {8, 5}),
            (Shape{4, 10}));
  const Op op = op_from_text("conv_transpose3d { channels: 6 kernel: [1, 2, 3] dilation: 2 groups: 2 }");
  EXPECT_EQ(output_shape(op, {4, 2, 2, 2}), (Shape{6, 2, 4, 6}));
  const std::vector<ParameterSpec> parameters = parameters_of(op, {4, 2, 2, 2});
  EXPECT_EQ(parameters.at(0).shape, (Shape{4, 3, 1, 2, 3}));
  EXPECT_EQ(parameters.at(1).shape, Shape{6});
  // PyTorch takes the weight's second axis for the fan-in.
  for (const ParameterSpec& spec : parameters) EXPECT_DOUBLE_EQ(1 / spec.scale / spec.scale, 18);
}

TEST(ConvTranspose, WrongSettingsAreNamed) {
  EXPECT_TRUE(is_refused("conv_transpose { channels: 1 kernel: 2 output_padding: 1 }", {1, 2, 2}, "output_padding"));
  EXPECT_TRUE(is_refused("conv_transpose { channels: 1 kernel: 2 padding: 2 }", {1, 2, 2}, "cuts off all"));
  EXPECT_TRUE(is_refused("conv_transpose { channels: 3 kernel: 2 groups: 2 }", {2, 2, 2}, "groups must divide"));
  EXPECT_TRUE(is_refused("conv_transpose { channels: 1 kernel: 2 stride: 0 }", {1, 2, 2}, "must be from 1"));
  EXPECT_TRUE(is_refused("conv_transpose3d { channels: 1 kernel: 2 }", {1, 2, 2}, "it needs a volume"));
}

TEST(Window3d, SlidesOverEachAxis) {
  EXPECT_EQ(shape_after("conv3d { channels: 4 kernel: 3 stride: [1, 2, 3] padding: 1 }", {2, 5, 6, 7}),
            (Shape{4, 5, 3, 3}));
  EXPECT_EQ(shape_after("max_pool3d { kernel: 2 }", {2, 5, 6, 7}), (Shape{2, 2, 3, 3}));
  EXPECT_EQ(shape_after("avg_pool3d { kernel: 2 ceil_mode: true count_padding: false }", {2, 5, 6, 7}),
            (Shape{2, 3, 3, 4}));
  EXPECT_EQ(shape_after("global_avg_pool {}", {2, 5, 6, 7}), (Shape{2, 1, 1, 1}));
  EXPECT_TRUE(is_refused("conv3d { channels: 1 kernel: [3, 3] }", {1, 4, 4, 4}, "[depth, height, width]"));
  EXPECT_TRUE(is_refused("conv3d { channels: 1 kernel: 3 }", {1, 2, 4, 4}, "3x3x3 kernel is larger"));
  EXPECT_TRUE(is_refused("max_pool3d { kernel: 2 padding: [2, 0, 0] }", {1, 4, 4, 4}, "nothing but padding"));
  EXPECT_TRUE(is_refused("conv { channels: 1 kernel: 3 }", {1, 4, 4, 4}, "such as conv3d"));
}

std::vector<double> resized_positions(const std::string& settings, int64_t length) {
  std::vector<double> positions;
  for (const auto [low, share] : std::get<Resize>(op_from_text("resize { " + settings + " }")).sources({1, length}, 1))
    positions.push_back(static_cast<double>(low) + share);
  return positions;
}

TEST(Resize, PlacesItsOutputAsPyTorchAndOnnxDo) {
  using Positions = std::vector<double>;
  EXPECT_EQ(resized_positions("size: 2", 5), (Positions{0, 2}));
  EXPECT_EQ(resized_positions("size: 2 mode: 'nearest-exact'", 5), (Positions{1, 3}));
  EXPECT_EQ(resized_positions("scale: 0.5 mode: 'nearest-exact'", 4), (Positions{1, 3}));
  EXPECT_EQ(resized_positions("scale: 0.5 coordinates: 'half_pixel' rounding: 'round_prefer_floor'", 4),
            (Positions{0, 2}));
  EXPECT_EQ(resized_positions("scale: 2 rounding: 'ceil'", 2), (Positions{0, 1, 1, 1}));
  EXPECT_EQ(resized_positions("scale: 2 mode: 'linear'", 2), (Positions{0, 0.25, 0.75, 1}));
  EXPECT_EQ(resized_positions("scale: 0.5 mode: 'linear'", 5), (Positions{0.5, 2.5}));
  EXPECT_EQ(resized_positions("size: 5 mode: 'linear' align_corners: true", 3), (Positions{0, 0.5, 1, 1.5, 2}));
  EXPECT_EQ(resized_positions("size: 1 mode: 'linear'", 4), Positions{1.5});
  EXPECT_EQ(resized_positions("size: 1 mode: 'linear' coordinates: 'pytorch_half_pixel'", 4), Positions{0});
}

TEST(Resize, WrongSettingsAreNamed) {
  EXPECT_TRUE(is_refused("resize {}", {1, 4}, "either a `scale` or a `size`"));
  EXPECT_TRUE(is_refused("resize { scale: 2 }", {4}, "a signal, an image or a volume"));
  EXPECT_TRUE(is_refused("resize { size: [2, 2] }", {1, 4}, "its size must be one number"));
  for (const std::string scale : {"0.1", "-1", "nan", "1e30"})
    EXPECT_TRUE(is_refused("resize { scale: " + scale + " }", {1, 4}, "sizes must be from 1"));
  EXPECT_TRUE(is_refused("resize { scale: 2 mode: 'cubic' }", {1, 4}, "its mode must be one of"));
  EXPECT_TRUE(is_refused("resize { scale: 2 align_corners: true }", {1, 4}, "align_corners needs"));
}

TEST(Embedding, GivesAColumnForEachIndex) {
  const std::string text = "embedding { categories: 9 width: 4 }";
  EXPECT_EQ(shape_after(text, {1}), Shape{4});
  EXPECT_EQ(shape_after(text, {7}), (Shape{4, 7}));
  EXPECT_EQ(shape_after(text, {1, 7}), (Shape{4, 7}));
  EXPECT_TRUE(is_refused(text, {2, 7}, "it needs indices"));
  EXPECT_TRUE(is_refused("embedding { width: 4 }", {1}, "categories"));
  EXPECT_FALSE(is_activation(op_from_text(text), Role::Input));
}

TEST(MaskedPool, NeedsAMaskOfOneChannel) {
  for (const char* text : {"masked_avg_pool {}", "masked_max_pool {}"}) {
    EXPECT_EQ(shape_after(text, {4, 7}, {1, 7}), Shape{4});
    EXPECT_TRUE(fails_with("a mask [1, items]", [&] { shape_after(text, {4, 7}, {7}); }));
  }
}

Graph unet_for(const std::string& text, const Shape& input) {
  Graph graph = preset_graph(text, input).value();
  graph.input_shape() = input;
  head_width(graph) = 2;
  return graph;
}

TEST(Unet, KeepsAnySize) {
  for (Shape shape : {Shape{3, 50}, Shape{1, 1}, Shape{1, 64, 64}, Shape{3, 37, 2}, Shape{1, 3, 21, 16}}) {
    const Graph graph = unet_for("unet", shape);
    shape[0] = 2;
    EXPECT_EQ(infer_shapes(graph).back(), shape);
  }
}

TEST(Unet, HasTheNamesOfAPyTorchModule) {
  std::string names;
  for (const Parameter& parameter : ParameterLayout(unet_for("unet:4,8", {1, 5, 5, 5})).parameters) {
    if (parameter.spec.shape.size() > 1) names += parameter.name() + shape_text(parameter.spec.shape) + " ";
  }
  EXPECT_EQ(names,
            "down.0.0.weight[4, 1, 3, 3, 3] down.0.3.weight[4, 4, 3, 3, 3] down.1.0.weight[8, 4, 3, 3, 3] "
            "down.1.3.weight[8, 8, 3, 3, 3] up.0.weight[8, 4, 2, 2, 2] decode.0.0.weight[4, 8, 3, 3, 3] "
            "decode.0.3.weight[4, 4, 3, 3, 3] head.weight[2, 4, 1, 1, 1] ");
}

TEST(Unet, WrongSettingsAndInputsAreNamed) {
  EXPECT_TRUE(fails_with("\"x\" is not a width", [] { preset_graph("unet:8,x", {1, 8, 8}); }));
  EXPECT_TRUE(fails_with("it needs an image", [] { wire(unet_for("unet", {6})); }));
}

}  // namespace
}  // namespace convoy
