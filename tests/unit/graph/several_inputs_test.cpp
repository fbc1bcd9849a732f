#include "graph/presets/several_inputs.h"

#include <gtest/gtest.h>

#include "graph/connections.h"
#include "graph/graph_text.h"
#include "support/errors.h"

namespace convoy {
namespace {

Graph read_for(const std::string& text, const std::vector<std::string>& offered) {
  Graph graph = parse_graph(text);
  declare_inputs(graph, offered);
  return graph;
}

TEST(SeveralInputs, LayersReadInputsByNameAndTheTextKeepsThem) {
  const Graph graph =
      fit_graph(read_for(R"(layer { name: "f" flatten {} input: "image" } layer { concat {} input: ["f", "table"] }
                            layer { dense {} })",
                         {"table", "image"}),
                {{"table", {5}}, {"image", {2, 3, 4}}}, {7});
  EXPECT_EQ(infer_shapes(graph), (std::vector<Shape>{{5}, {2, 3, 4}, {24}, {29}, {7}}));
  EXPECT_EQ(parse_graph(graph_text(graph)).inputs, graph.inputs);
}

TEST(SeveralInputs, AnInputThatIsAbsentOrUnreadIsNamed) {
  const std::vector<NamedShape> inputs{{"a", {2}}, {"b", {3}}};
  EXPECT_TRUE(fails_with("the data has a, b", [&] {
    fit_graph(read_for("layer { dense {} }", {"a", "b"}), inputs, {1});
  }));
  EXPECT_TRUE(fails_with("no layer reads the input \"b\"", [&] {
    fit_graph(read_for(R"(layer { dense {} input: "a" })", {"a", "b"}), inputs, {1});
  }));
}

TEST(SeveralInputs, EveryPresetReadsThemAll) {
  const std::vector<NamedShape> inputs{
      {"scalars", {3}}, {"image", {2, 32, 32}}, {"depth", {1, 32, 32}}, {"set", {4, 9}}};
  for (const char* name : {"linear", "mlp", "cnn", "resnet20", "unet:4,8"}) {
    const bool per_pixel = name[0] == 'u';
    const Shape output = per_pixel ? Shape{5, 32, 32} : Shape{5};
    EXPECT_EQ(infer_shapes(fit_graph(preset_for_inputs(name, inputs).value(), inputs, output)).back(), output);
  }
}

}  // namespace
}  // namespace convoy
