#include "graph/graph_text.h"

#include <gtest/gtest.h>

#include "support/errors.h"
#include "support/graphs.h"

namespace convoy {
namespace {

constexpr const char* kEveryLayer = R"(
  # Comments are allowed.
  input_shape: [3, 20, 20]
  layer { name: "stem" conv { channels: 4 kernel: [3, 5] stride: [1, 2] padding: [0, 1] bias: false } }
  layer { conv { channels: 6 kernel: 3 } }
  layer { max_pool { kernel: 2 } }
  layer { avg_pool { kernel: 3 stride: 1 padding: 1 } }
  layer { flatten {} }
  layer { dropout {} }
  layer { dropout { rate: 0 } }
  layer { dropout { rate: 0.1234567890123 } }
  layer { relu {} } layer { elu {} } layer { tanh {} } layer { sigmoid {} } layer { gelu {} }
  layer { dense { outputs: 9 bias: false } }
  layer { name: "t\303\252te \"1\"" dense {} }
)";

std::string layers_in_words(const Graph& graph) {
  std::string text;
  for (const Layer& layer : graph.layers) text += layer.name + "=" + describe(layer.op) + "; ";
  return text;
}

std::string mistake_in_text(const std::string& text) {
  return error_of([&] { parse_graph(text); });
}

TEST(GraphText, WhatIsLeftOutTakesPyTorchsDefaults) {
  EXPECT_EQ(layers_in_words(parse_graph(kEveryLayer)),
            "stem=conv 3x5 stride 1x2 pad 0x1, no bias; 1=conv 3x3; 2=max_pool 2x2 stride 2x2; "
            "3=avg_pool 3x3 pad 1x1; 4=flatten; 5=dropout 0.5; 6=dropout 0; 7=dropout 0.1234567890123; "
            "8=relu; 9=elu; 10=tanh; 11=sigmoid; 12=gelu; 13=dense, no bias; tête \"1\"=dense; ");
}

TEST(GraphText, EveryLayerSurvivesARoundTrip) {
  const Graph unfitted = parse_graph(kEveryLayer);
  for (const Graph& graph : {unfitted, fit_to_row(unfitted, {3, 20, 20}, 7)}) {
    const Graph again = parse_graph(graph_text(graph));
    EXPECT_EQ(graph_text(again), graph_text(graph));
    EXPECT_EQ(again.input_shape(), (Shape{3, 20, 20}));
    EXPECT_EQ(layers_in_words(again), layers_in_words(graph));
    EXPECT_EQ(infer_shapes(fit_to_row(again, {3, 20, 20}, 7)), infer_shapes(fit_to_row(graph, {3, 20, 20}, 7)));
  }
}

TEST(GraphText, SyntaxMistakesGiveTheLine) {
  const std::string message = mistake_in_text("layer { relu {} }\nlayer { dense { output: 3 } }");
  EXPECT_TRUE(mentions(message, "line 2, column"));
  EXPECT_TRUE(mentions(message, "\"output\""));
  EXPECT_TRUE(mentions(mistake_in_text("layer { relu {}"), "line 1"));
  EXPECT_TRUE(mentions(mistake_in_text("layer { relu {} tanh {} }"), "line 1"));
}

TEST(GraphText, WrongSettingsNameTheLayer) {
  EXPECT_TRUE(mentions(mistake_in_text("layer { relu {} } layer {}"), "layer \"1\": it has no op"));
  EXPECT_TRUE(
      mentions(mistake_in_text("layer { name: 'fc' dense { outputs: 0 } }"), "layer \"fc\": it needs 1 or more"));
  EXPECT_TRUE(mentions(mistake_in_text("layer { conv { channels: 2 } }"), "its kernel must be one number"));
  EXPECT_TRUE(mentions(mistake_in_text("layer { max_pool { kernel: 2 stride: [1, 2, 3] } }"), "its stride must be"));
  EXPECT_TRUE(mentions(mistake_in_text(R"(layer { name: "a\nb" relu {} })"), "printable"));
}

TEST(GraphText, ANewerFormatIsRefusedAsSuch) {
  EXPECT_TRUE(mentions(mistake_in_text("format_version: 2"), "use a newer convoy"));
  EXPECT_TRUE(mentions(mistake_in_text("format_version: 2 layer { attention { heads: 8 } }"), "use a newer convoy"));
}

}  // namespace
}  // namespace convoy
