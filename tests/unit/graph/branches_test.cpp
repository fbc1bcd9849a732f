#include <gtest/gtest.h>

#include <cmath>

#include "graph/graph_text.h"
#include "graph/parameters.h"
#include "graph/presets/presets.h"
#include "graph/summary.h"
#include "support/errors.h"
#include "support/graphs.h"
#include "support/random_graph.h"

namespace convoy {
namespace {

Graph on_image(const std::string& layers) { return parse_graph("input_shape: [4, 6, 7] " + layers); }
Shape result_of(const std::string& layers) { return infer_shapes(on_image(layers)).back(); }

std::string refusal_of(const std::string& layers) {
  return error_of([&] { result_of(layers); });
}

TEST(Branches, LayersReadEarlierOnesByName) {
  const std::vector<Wiring> wirings = wire(on_image(R"(
    layer { name: "a" conv { channels: 3 kernel: 1 } }
    layer { name: "b" input: "input" relu {} }
    layer { input: ["a", "b", "input"] concat {} }
    layer { global_max_pool {} })"));
  EXPECT_EQ(wirings[2].sources, (std::vector<ValueId>{1, 2, 0}));
  EXPECT_EQ(wirings[3].sources, (std::vector<ValueId>{3}));
  EXPECT_EQ(wirings[3].output, (Shape{11, 1, 1}));
}

TEST(Branches, WrongWiringIsExplained) {
  EXPECT_TRUE(
      mentions(refusal_of("layer { input: 'later' relu {} } layer { name: 'later' relu {} }"), "earlier layer"));
  EXPECT_TRUE(mentions(refusal_of("layer { name: 'a' input: 'a' relu {} }"), "earlier layer"));
  EXPECT_TRUE(mentions(refusal_of("layer { add {} }"), "it takes 2 inputs or more, and is given 0"));
  EXPECT_TRUE(mentions(refusal_of("layer { input: ['input', 'input'] relu {} }"), "it takes 1 input, and is given 2"));
  EXPECT_TRUE(mentions(refusal_of("layer { relu {} } layer { input: 'input' tanh {} }"), "no layer reads layer \"0\""));
  EXPECT_TRUE(mentions(refusal_of("layer { constant { shape: 3 } }"), "no layer reads its input"));
  for (const std::string join : {"add", "multiply", "concat"}) {
    EXPECT_TRUE(mentions(refusal_of("layer { max_pool { kernel: 2 } } layer { input: ['0', 'input'] " + join + " {} }"),
                         "[4, 3, 3] and [4, 6, 7] do not fit"));
  }
}

TEST(Branches, TensorsMayBeRenamedButNotClash) {
  const ParameterLayout layout(on_image("layer { batch_norm {} tensor_name { key: 'running_var' value: 'v:0' } }"));
  EXPECT_EQ(layout.parameters[2].name(), "0.running_mean");
  EXPECT_EQ(layout.parameters[3].name(), "v:0");
  EXPECT_EQ(layout.count, 8);
  EXPECT_TRUE(mentions(refusal_of("layer { relu {} tensor_name { key: 'bias' value: 'b' } }"), "it has no bias"));
  for (const std::string taken : {"0.bias", "0.num_batches_tracked", "__metadata__"}) {
    EXPECT_TRUE(mentions(refusal_of("layer { batch_norm {} tensor_name { key: 'weight' value: '" + taken + "' } }"),
                         "is taken"));
  }
}

// The expected shapes are those of PyTorch's layers.
TEST(LayerShapes, FollowPyTorch) {
  EXPECT_EQ(result_of("layer { conv { channels: 6 kernel: 3 dilation: 2 groups: 2 end_padding: [1, 0] } }"),
            (Shape{6, 3, 3}));
  EXPECT_EQ(result_of("layer { max_pool { kernel: 3 stride: 2 ceil_mode: true } }"), (Shape{4, 3, 3}));
  EXPECT_EQ(result_of("layer { max_pool { kernel: 2 padding: 1 ceil_mode: true } }"), (Shape{4, 4, 4}));
  EXPECT_EQ(result_of("layer { max_pool { kernel: 7 stride: 2 ceil_mode: true } }"), (Shape{4, 1, 1}));
  EXPECT_EQ(result_of("layer { reshape { shape: [4, -1] } } layer { conv1d { channels: 2 kernel: 5 stride: 2 } }"),
            (Shape{2, 19}));
  EXPECT_EQ(result_of("layer { transpose { axes: [2, 0, 1] } }"), (Shape{7, 4, 6}));
  EXPECT_EQ(result_of("layer { pad { before: [0, 1, -2] after: [-1, 0, 3] } }"), (Shape{3, 7, 8}));
}

TEST(LayerShapes, WrongSettingsAreRefused) {
  for (const auto& [layer, reason] : std::vector<std::pair<std::string, std::string>>{
           {"conv { channels: 6 kernel: 1 groups: 3 }", "groups must divide"},
           {"conv { channels: 6 kernel: 1 groups: 0 }", "groups must divide"},
           {"conv1d { channels: 6 kernel: 1 }", "[channels, length]"},
           {"max_pool { kernel: 2 padding: 1 dilation: 7 }", "nothing but padding"},
           {"group_norm {}", "groups must divide"},
           {"batch_norm { momentum: 2 }", "momentum"},
           {"layer_norm { epsilon: 0 }", "epsilon"},
           {"reshape { shape: [5, -1] }", "does not fill"},
           {"reshape { shape: [-1, -1] }", "at most one -1"},
           {"reshape { shape: [1, 1, 1, 1, 1, -1] }", "from 1 to 5 axes"},
           {"transpose { axes: [0, 0, 1] }", "each axis"},
           {"pad { before: [1, 1] }", "each axis"},
           {"pad { before: [0, 6, 0] mode: 'reflect' }", "from 0 to 5"},
           {"pad { before: [-2, 0, 0] }", "cuts off all"},
           {"clip { min: 1 max: 0 }", "at most its max"},
           {"leaky_relu { slope: nan }", "finite"}})
    EXPECT_TRUE(mentions(refusal_of("layer { " + layer + " }"), reason)) << layer;
}

TEST(Branches, RandomGraphsSurviveARoundTripThroughText) {
  for (uint64_t seed = 0; seed < 200; ++seed) {
    const Graph graph = random_graph(seed, 3);
    ASSERT_EQ(layer_table(parse_graph(graph_text(graph))), layer_table(graph)) << seed;
  }
}

// The counts are those of the same networks in PyTorch.
TEST(ResidualPresets, HaveTorchvisionsParameters) {
  const auto count = [](const std::string& name, const Shape& image, int64_t classes) {
    return ParameterLayout(fit_to_row(preset_graph(name, image).value(), image, classes)).count;
  };
  EXPECT_EQ(count("resnet18", {3, 224, 224}, 1000), 11'689'512);
  EXPECT_EQ(count("resnet34", {3, 224, 224}, 1000), 21'797'672);
  EXPECT_EQ(count("resnet50", {3, 224, 224}, 1000), 25'557'032);
  EXPECT_EQ(count("resnet20", {3, 32, 32}, 10), 272'474);
  EXPECT_EQ(count("lartpc", {1, 3600, 3600}, 5), 1'196'553);
}

TEST(ResidualPresets, ConvolutionsStartWithHesVariance) {
  const ParameterLayout layout(fit_to_row(preset_graph("resnet18", {}).value(), {3, 32, 32}, 2));
  std::vector<float> weights(layout.size);
  initialise(layout.parameters[0], 1, weights);
  double squares = 0;
  for (const float weight : layout.parameters[0].in(std::span(weights))) squares += weight * weight;
  EXPECT_NEAR(squares / (64 * 3 * 49), 2.0 / (64 * 49), 0.05 * 2 / (64 * 49));
}

}  // namespace
}  // namespace convoy
