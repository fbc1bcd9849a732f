#include "graph/graph.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "graph/parameters.h"
#include "graph/presets/presets.h"
#include "graph/summary.h"
#include "support/errors.h"
#include "support/graphs.h"

namespace convoy {
namespace {

Graph fitted_preset(const std::string& text, const Shape& input) {
  return fit_to_row(preset_graph(text, input).value(), input, 10);
}

std::string mistake_in(const Op& op, const Shape& input) {
  return error_of([&] { infer_shapes(graph_on(input, {{"odd", op}})); });
}

TEST(Shapes, WindowsRoundDownAsInPyTorch) {
  const Window window{.kernel = {3, 2}, .stride = {2, 3}, .padding = {1, 0}};
  EXPECT_EQ(output_shape(Conv{5, window}, {3, 8, 10}), (Shape{5, 4, 3}));
  EXPECT_EQ(output_shape(MaxPool{.window = window}, {3, 9, 11}), (Shape{3, 5, 4}));
  EXPECT_EQ(output_shape(AvgPool{.window = window}, {3, 1, 2}), (Shape{3, 1, 1}));
}

TEST(Shapes, CnnHasTheKnownShapesAndArithmetic) {
  const Graph graph = fitted_preset("cnn", {1, 28, 28});
  const std::vector<Shape> shapes = infer_shapes(graph);
  ASSERT_EQ(shapes.size(), 11);
  EXPECT_EQ(shapes[3], (Shape{32, 14, 14}));
  EXPECT_EQ(shapes[7], Shape{3136});
  EXPECT_EQ(shapes[10], Shape{10});
  EXPECT_EQ(forward_flops(graph), 2 * (784 * 32 * 9 + 196 * 64 * 32 * 9 + 3136 * 128 + 128 * 10));
  EXPECT_TRUE(mentions(layer_table(graph), "421,642"));
}

TEST(Shapes, MistakesNameTheLayerAndWhatIsWrong) {
  EXPECT_TRUE(mentions(mistake_in(Dense{4}, {1, 5, 5}), "layer \"odd\" (dense): it needs a row of numbers"));
  EXPECT_TRUE(mentions(mistake_in(Dense{4}, {1, 5, 5}), "flatten"));
  EXPECT_TRUE(mentions(mistake_in(Dense{}, {5}), "1 or more outputs"));
  EXPECT_TRUE(mentions(mistake_in(Conv{0}, {1, 5, 5}), "1 or more channels"));
  EXPECT_TRUE(mentions(mistake_in(Conv{4}, {25}), "but its input is [25]"));
  EXPECT_TRUE(mentions(mistake_in(MaxPool{}, {25}), "it needs an image"));
  EXPECT_TRUE(
      mentions(mistake_in(Conv{4, {.kernel = {3, 6}}}, {1, 5, 5}), "3x6 kernel is larger than its input, [1, 5, 5]"));
  EXPECT_TRUE(
      mentions(mistake_in(AvgPool{.window = {.kernel = {3, 3}, .padding = {0, 3}}}, {1, 5, 5}), "nothing but padding"));
  for (const double rate : {-0.1, 1.0, std::nan("")})
    EXPECT_TRUE(mentions(mistake_in(Dropout{.rate = rate}, {5}), "its rate must be"));
  for (const Window& window : {Window{.kernel = {0, 1}}, Window{.stride = {1, 0}}, Window{.padding = {-1, 0}},
                               Window{.padding = {0, INT64_MAX}}})
    EXPECT_TRUE(mentions(mistake_in(Conv{4, window}, {1, 5, 5}), "kernel, stride and dilation must be"));
}

TEST(Shapes, SizesThatWouldOverflowAreRefused) {
  EXPECT_TRUE(mentions(mistake_in(Dense{INT64_MAX}, {5}), "layer \"odd\""));
  EXPECT_TRUE(mentions(mistake_in(Dense{int64_t{1} << 40}, {int64_t{1} << 40}), "layer \"odd\""));
}

TEST(Shapes, AGraphNeedsAnInputLayersAndDistinctNames) {
  EXPECT_TRUE(fails_with("0 layers", [] { infer_shapes(graph_on({5}, {})); }));
  EXPECT_TRUE(fails_with("same name", [] { infer_shapes(graph_on({5}, {{"a", Dense{2}}, {"a", Dense{2}}})); }));
  for (const Shape& input : {Shape{}, Shape{0}, Shape(6, 2)})
    EXPECT_TRUE(mentions(mistake_in(Flatten{}, input), "from 1 to 5 axes"));
}

TEST(FitGraph, OnlyTheLastDenseLayerTakesItsWidthFromTheData) {
  const Graph graph = fit_to_row(graph_on({}, {{"a", Dense{4}}, {"b", Dense{}}, {"c", Activation{}}}), {7}, 3);
  EXPECT_EQ(infer_shapes(graph), (std::vector<Shape>{{7}, {4}, {3}, {3}}));
  EXPECT_TRUE(fails_with("only the last", [] { fit_to_row(graph_on({}, {{"a", Dense{}}, {"b", Dense{}}}), {7}, 3); }));
}

TEST(FitGraph, AMismatchShowsBothSides) {
  EXPECT_TRUE(fails_with("shape [6], but the data has [7]", [] {
    fit_to_row(graph_on({6}, {{"a", Dense{}}}), {7}, 3);
  }));
  EXPECT_TRUE(fails_with("shape [4], but the data needs [3]", [] {
    fit_to_row(graph_on({}, {{"a", Dense{4}}}), {7}, 3);
  }));
}

std::string tensors_of(const Graph& graph) {
  std::string text;
  for (const Parameter& parameter : ParameterLayout(graph).parameters)
    text += parameter.name() + shape_text(parameter.spec.shape) + " ";
  return text;
}

TEST(Presets, TensorsHavePyTorchsNamesAndShapes) {
  EXPECT_EQ(tensors_of(fitted_preset("linear", {6})), "0.weight[10, 6] 0.bias[10] ");
  EXPECT_EQ(tensors_of(fitted_preset("mlp:5:tanh", {6})), "0.weight[5, 6] 0.bias[5] 2.weight[10, 5] 2.bias[10] ");
  EXPECT_EQ(tensors_of(fitted_preset("cnn", {3, 8, 12})),
            "0.weight[32, 3, 3, 3] 0.bias[32] 3.weight[64, 32, 3, 3] 3.bias[64] "
            "7.weight[128, 384] 7.bias[128] 9.weight[10, 128] 9.bias[10] ");
}

TEST(Presets, ImagesGiveAnMlpTheTensorsThatRowsDo) {
  EXPECT_EQ(tensors_of(fitted_preset("mlp", {2, 3, 4})), tensors_of(fitted_preset("mlp", {24})));
}

TEST(Presets, MlpHasItsDefaults) {
  EXPECT_EQ(layer_table(fitted_preset("mlp", {6})), layer_table(fitted_preset("mlp:256,256,256:elu", {6})));
  EXPECT_EQ(describe(fitted_preset("mlp:8", {6}).layers[1].op), "relu");
}

TEST(Presets, OnlyTheirOwnNamesAreKnown) {
  for (const std::string& name : preset_names()) EXPECT_TRUE(preset_graph(name, {6}).has_value()) << name;
  for (const char* name : {"", "mlp.txtpb", "cnn2"}) EXPECT_FALSE(preset_graph(name, {6}).has_value()) << name;
}

TEST(Presets, WrongSettingsAreNamed) {
  EXPECT_TRUE(fails_with("\"\" is not a width", [] { preset_graph("mlp:", {6}); }));
  EXPECT_TRUE(fails_with("\"0\" is not a width", [] { preset_graph("mlp:8,0", {6}); }));
  EXPECT_TRUE(fails_with("\"swish\" is not an activation", [] { preset_graph("mlp:8:swish", {6}); }));
  EXPECT_TRUE(fails_with("too many parts", [] { preset_graph("mlp:8:relu:x", {6}); }));
}

TEST(ParameterLayout, TheLastLayerComesFirstAndEachParameterIsAligned) {
  const ParameterLayout layout(graph_on({7}, {{"a", Dense{5}}, {"r", Activation{}}, {"b", Dense{3, false}}}));
  ASSERT_EQ(layout.parameters.size(), 3);
  EXPECT_EQ(layout.parameters[2].place, (Range{0, 15}));
  EXPECT_EQ(layout.parameters[1].place, (Range{16, 21}));
  EXPECT_EQ(layout.parameters[0].place, (Range{32, 67}));
  EXPECT_EQ(layout.size, 80);
  EXPECT_EQ(layout.count, 55);
}

std::vector<float> first_weights(const Graph& graph, uint64_t seed) {
  const ParameterLayout layout(graph);
  std::vector<float> flat(layout.size);
  initialise(layout.parameters[0], seed, flat);
  EXPECT_EQ(std::ranges::count(flat, 0.0F), layout.size - layout.parameters[0].place.size());
  const std::span<float> values = layout.parameters[0].in(std::span(flat));
  return {values.begin(), values.end()};
}

TEST(InitialWeights, FillTheRangeThatTheFanInGives) {
  const auto [least, most] =
      std::ranges::minmax(first_weights(graph_on({4, 5, 5}, {{"a", Conv{50, {.kernel = {5, 5}}}}}), 0));
  EXPECT_NEAR(least, -0.1, 1e-3);
  EXPECT_NEAR(most, 0.1, 1e-3);
}

TEST(InitialWeights, DependOnTheSeedAndTheNameAlone) {
  const std::vector<float> weights = first_weights(graph_on({7}, {{"a", Dense{5}}}), 1);
  EXPECT_EQ(weights, first_weights(graph_on({7}, {{"r", Activation{}}, {"a", Dense{5}}, {"b", Dense{9}}}), 1));
  EXPECT_NE(weights, first_weights(graph_on({7}, {{"a", Dense{5}}}), 2));
  EXPECT_NE(weights, first_weights(graph_on({7}, {{"b", Dense{5}}}), 1));
}

}  // namespace
}  // namespace convoy
