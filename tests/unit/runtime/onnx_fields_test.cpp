// ONNX import of volumes, resizing, sets of items, several inputs and outputs for each pixel.

#include "onnx/import/input_matching.h"
#include "support/onnx_builder.h"

namespace convoy {
namespace {

using Floats = std::vector<float>;

std::string layers_for(const OnnxBuilder& net, const OnnxTask& task) {
  const OnnxFile file = net.open();
  std::vector<std::string> descriptions;
  for (const Layer& layer : file.convert(file.inputs(), task).graph.layers) descriptions.push_back(describe(layer.op));
  return fmt::format("{}", fmt::join(descriptions, "; "));
}

Preprocessing data_with(const std::vector<NamedShape>& inputs) {
  Preprocessing data{.inputs = {}};
  for (const auto& [name, shape] : inputs) data.inputs.push_back({.form = {.shape = shape, .name = name}});
  return data;
}

/// "x" is three items of two features, and "m" says which of them count.
void start_set(OnnxBuilder& net, onnx::Tensor::Type mask_type = onnx::Tensor::FLOAT) {
  net.input("m", {0, 3}, mask_type).list("items", {1}).list("last", {-1});
  net.floats("0", {}, {0}).floats("1", {}, {1}).floats("2", {}, {2}).floats("-inf", {}, {-HUGE_VALF});
  net.node("k Unsqueeze m last");
}

const std::vector<Floats> kTwoSets{{1, -2, 3, -6, 50, 60, 7, 8, 9, 10, 11, 12}, {1, 1, 0, 0, 0, 1}};

void build_masked_mean(OnnxBuilder& net, const std::string& floor = "1") {
  net.node("kept Mul k x").node("sum ReduceSum kept items", {setting("keepdims", 0)});
  net.node("count ReduceSum m items").node("safe Clip count " + floor).node("y Div sum safe");
}

TEST(OnnxFields, AMaskedMeanIsOneLayer) {
  OnnxBuilder net({0, 3, 2});
  start_set(net);
  build_masked_mean(net);
  EXPECT_TRUE(net.layers().ends_with("masked_avg_pool")) << net.layers();
  EXPECT_EQ(run_onnx_inputs(net.open(), kTwoSets, 2), (Floats{2, -4, 11, 12}));
  const std::vector<UnscaledInput> unscaled = net.imported().unscaled;
  ASSERT_EQ(unscaled.size(), 1);
  EXPECT_EQ(unscaled[0].name, "m");
  EXPECT_TRUE(unscaled[0].must_be_binary);
}

TEST(OnnxFields, AMaskMayBeComputedAnewForItsCount) {
  for (const char* bound : {"0", "1"}) {
    OnnxBuilder net({0, 3, 2});
    start_set(net);
    net.node("a Greater k 0").node(fmt::format("b Greater k {}", bound));
    net.node("f Cast a", {setting("to", 1)}).node("g Cast b", {setting("to", 1)}).node("kept Mul x f");
    net.node("sum ReduceSum kept items").node("count ReduceSum g items").node("y Div sum count");
    if (bound == std::string("0")) {
      EXPECT_EQ(run_onnx_inputs(net.open(), kTwoSets, 2), (Floats{2, -4, 11, 12}));
    } else {
      EXPECT_TRUE(mentions(net.error(), "a quotient of the data"));
    }
  }
}

TEST(OnnxFields, WhatOnlyResemblesAMaskedMeanIsRefused) {
  OnnxBuilder high_floor({0, 3, 2});
  start_set(high_floor);
  build_masked_mean(high_floor, "2");
  EXPECT_TRUE(mentions(high_floor.error(), "a quotient of the data"));

  for (const auto& [weights, counted] : {std::pair("gate", "gate"), std::pair("k", "other")}) {
    OnnxBuilder net({0, 3, 2});
    start_set(net);
    net.input("other", {0, 3, 1}).node("gate Sigmoid k").node(fmt::format("kept Mul x {}", weights));
    net.node("sum ReduceSum kept items").node(fmt::format("count ReduceSum {} items", counted)).node("y Div sum count");
    EXPECT_TRUE(mentions(net.error(), "a quotient of the data")) << counted;
  }
}

TEST(OnnxFields, AMaskedMaximumIsOneLayer) {
  for (const std::vector<const char*>& lines :
       std::vector<std::vector<const char*>>{{"hidden Equal k 0", "filled Where hidden -inf x"},
                                             {"shown Greater k 0", "filled Where shown x -inf"},
                                             {"shown Equal k 1", "hidden Not shown", "filled Where hidden -inf x"}}) {
    OnnxBuilder net({0, 3, 2});
    start_set(net);
    for (const char* line : lines) net.node(line);
    net.node("y ReduceMax filled", {setting("axes", Shape{1}), setting("keepdims", 0)});
    EXPECT_TRUE(net.layers().ends_with("masked_max_pool")) << net.layers();
    EXPECT_EQ(run_onnx_inputs(net.open(), kTwoSets, 2), (Floats{3, -2, 11, 12})) << lines[0];
    EXPECT_EQ(net.imported().unscaled.at(0).name, "m");
  }
}

TEST(OnnxFields, ComparisonsAndWhereWorkWithoutAPool) {
  const auto chosen = [](const char* comparison) {
    OnnxBuilder net({0, 4});
    net.floats("2", {}, {2}).floats("9", {}, {9}).node(comparison).node("y Where c 9 x");
    EXPECT_TRUE(net.imported().unscaled.empty());
    return run_onnx(net.open(), {-1, 1.999F, 2, 3}, 1);
  };
  EXPECT_EQ(chosen("c Equal x 2"), (Floats{-1, 1.999F, 9, 3}));
  EXPECT_EQ(chosen("c Greater x 2"), (Floats{-1, 1.999F, 2, 9}));
  EXPECT_EQ(chosen("c Greater 2 x"), (Floats{9, 9, 2, 3}));
  EXPECT_EQ(chosen("c Less x 2"), (Floats{9, 9, 2, 3}));
  EXPECT_EQ(chosen("c GreaterOrEqual x 2"), (Floats{-1, 1.999F, 9, 9}));
  EXPECT_EQ(chosen("c LessOrEqual x 2"), (Floats{9, 9, 9, 3}));
}

TEST(OnnxFields, AGatherFromATableIsAnEmbedding) {
  OnnxBuilder net({0, 1});
  net.input("ids", {0, 3}, onnx::Tensor::INT64).floats("e.weight", {3, 2}, {1, 2, 3, 4, 5, 6});
  net.node("y Gather e.weight ids");
  EXPECT_EQ(run_onnx(net.open(), {2, 0, 1}, 1), (Floats{5, 6, 1, 2, 3, 4}));
  const OnnxNetwork network = net.imported();
  EXPECT_EQ(network.graph.layers[0].name, "e");
  EXPECT_EQ(network.unscaled.at(0).categories, 3);

  net.list("one", {1}).node("lower Sub ids one").node("shifted Gather e.weight lower");
  EXPECT_EQ(run_onnx(net.open(), {3, 1, 2}, 1), (Floats{5, 6, 1, 2, 3, 4}));

  net.node("index Cast x", {setting("to", 7)}).node("z Gather e.weight index");
  EXPECT_EQ(run_onnx(net.open(), {1.5}, 1), (Floats{3, 4}));
  EXPECT_TRUE(mentions(net.node("whole Cast index", {setting("to", 1)}).error(), "Cast: integer types"));
  EXPECT_TRUE(mentions(net.list("two", {2}).node("half Div ids two").error(), "Div: integer types"));
}

TEST(OnnxFields, InputsGoByNameAndThenByShape) {
  OnnxBuilder net({0, 2, 6, 6});
  net.input("extra", {0, 2}).node("a GlobalMaxPool x").node("b Flatten a").node("y Add b extra");
  const auto feeds = [&](const std::vector<NamedShape>& inputs) {
    const std::vector<NamedShape> found = match_onnx_inputs(net.open(), data_with(inputs));
    return found[0].name + " " + found[1].name;
  };
  EXPECT_EQ(feeds({{"row", {2}}, {"image", {2, 6, 6}}}), "image row");
  EXPECT_EQ(feeds({{"other", {2}}, {"Extra", {2}}, {"pixels", {72}}}), "pixels Extra");
  EXPECT_TRUE(
      fails_with(R"(takes "x" [2, 6, 6] and "extra" [2], but the data has "a" [2] and "b" [2] and "x" [2, 6, 6])", [&] {
        feeds({{"a", {2}}, {"b", {2}}, {"x", {2, 6, 6}}});
      }));
  EXPECT_TRUE(fails_with("neither names nor shapes", [&] { feeds({{"input", {2, 6, 6}}}); }));
}

TEST(OnnxFields, InputsMustShareTheBatch) {
  OnnxBuilder net({4, 2});
  EXPECT_TRUE(mentions(net.input("w", {2, 3}).node("y MatMul x w").error(), "export it with its weights"));
}

TEST(OnnxFields, ASetOfItemsTakesASignalsChannelsLast) {
  OnnxBuilder net({0, 0, 4});
  net.floats("w", {4, 3}).node("a MatMul x w").node("y ReduceMax a", {setting("axes", Shape{1})});
  for (const Shape& data : {Shape{4, 9}, Shape{4, 4}}) {
    const Graph graph = convert_for_inputs(net.open(), {{"input", data}}, false, {}).graph;
    EXPECT_EQ(graph.input_shape(), data);
    EXPECT_EQ(describe(graph.layers[0].op), "dense, no bias");
  }
}

void build_small_unet(OnnxBuilder& net, int64_t classes) {
  net.floats("up.weight", {2, 2, 2, 2, 2}).floats("head.weight", {classes, 4, 1, 1, 1});
  net.floats("scales", {5}, {1, 1, 2, 2, 2});
  const std::string halves = setting("strides", {2, 2, 2});
  net.node("a MaxPool x", {setting("kernel_shape", {2, 2, 2}), halves}).node("b ConvTranspose a up.weight", {halves});
  net.node("c Resize a  scales", {"name: 'mode' s: 'linear'"}).node("d Concat b c", {setting("axis", 1)});
  net.node("e Conv d head.weight")
      .node(classes == 1 ? "y Sigmoid e" : "y Softmax e",
            classes == 1 ? std::vector<std::string>() : std::vector{setting("axis", 1)});
}

TEST(OnnxFields, AnOutputForEachPixelKeepsItsShapeAndLosesItsSoftmax) {
  OnnxBuilder net({0, 2, 4, 4, 6});
  build_small_unet(net, 3);
  const std::string logits =
      "max_pool3d 2x2x2 stride 2x2x2; conv_transpose3d 2x2x2 stride 2x2x2, no bias; resize linear by 2x2x2; concat; "
      "conv3d 1x1x1, no bias";
  EXPECT_EQ(layers_for(net, {TargetKind::Class, {4, 4, 6}}), logits);
  EXPECT_EQ(layers_for(net, {TargetKind::Numbers, {4, 4, 6}}), logits + "; softmax");
  EXPECT_TRUE(fails_with("needs one for each of 4x4x4 pixels", [&] {
    layers_for(net, {TargetKind::Class, {4, 4, 4}});
  }));
  EXPECT_TRUE(predicts_each_pixel(net.open()));
  EXPECT_FALSE(predicts_each_pixel(net.node("z GlobalMaxPool y").open()));
}

TEST(OnnxFields, KerasOutputsForEachPixelCostNoTranspose) {
  OnnxBuilder net({0, 3, 3, 3});
  net.floats("w", {3, 3, 1, 1}).node("a Transpose x", {setting("perm", {0, 3, 1, 2})}).node("b Conv a w");
  net.node("c Transpose b", {setting("perm", {0, 2, 3, 1})}).node("y Softmax c");
  EXPECT_EQ(layers_for(net, {TargetKind::Class, {3, 3}}), "conv 1x1, no bias");
}

TEST(OnnxFields, OneChannelServesTwoClassesAndOtherClassesGetANewHead) {
  OnnxBuilder net({0, 2, 0, 0, 0});
  build_small_unet(net, 1);
  const auto fitted = [&](const std::vector<std::string>& classes, HeadMismatch mismatch) {
    Preprocessing data = data_with({{"input", {2, 2, 4, 8}}});
    data.targets = {TargetKind::Class, classes, true};
    return fit_onnx(net.open(), {{"input", {}}}, data, false, mismatch).graph;
  };
  const Graph two = fitted({"a", "b"}, HeadMismatch::Refuse);
  EXPECT_EQ(describe(two.layers.back().op), "pad [1, 0, 0, 0] and [0, 0, 0, 0] with 0");
  EXPECT_EQ(infer_shapes(fitted({"a", "b", "c"}, HeadMismatch::Reinitialize)).back(), (Shape{3, 2, 4, 8}));
  EXPECT_TRUE(fails_with("has 1 output", [&] { fitted({"a", "b", "c"}, HeadMismatch::Refuse); }));
}

TEST(OnnxFields, AResizeOfTheChannelsOrOfTheBatchIsRefused) {
  const auto error = [](const Shape& sizes) {
    OnnxBuilder net({0, 2, 3, 3});
    return net.list("sizes", sizes).node("y Resize x   sizes").error();
  };
  EXPECT_TRUE(mentions(error({1'000'000'007, 4, 6, 6}), "resizing the batch or the channels"));
  EXPECT_TRUE(mentions(error({2, 2, 6, 6}), "mixes the samples"));
  EXPECT_TRUE(mentions(error({1'000'000'007, 2, 6, INT64_MAX}), "Resize: it would take an axis"));
}

TEST(OnnxFields, AMutatedFileIsImportedOrRefusedWithAnError) {
  OnnxBuilder unet({0, 2, 4, 4, 6});
  build_small_unet(unet, 3);
  OnnxBuilder set({0, 3, 2});
  start_set(set, onnx::Tensor::INT64);
  set.floats("table", {4, 2}).node("rows Gather table m").node("both Add rows x").node("hidden Equal k 0");
  set.node("shown Not hidden").node("f Cast shown", {setting("to", 1)}).node("kept Mul both f");
  set.node("sum ReduceSum kept items")
      .node("count ReduceSum f items")
      .node("safe Max count 1")
      .node("mean Div sum safe");
  set.node("filled Where hidden -inf both").node("top ReduceMax filled", {setting("axes", Shape{1})});
  set.node("y Concat mean top", {setting("axis", 2)});
  ASSERT_TRUE(mentions(set.layers(), "masked_avg_pool; masked_max_pool"));

  int imported = 0;
  int refused = 0;
  for (uint64_t seed = 0; seed < 6000; ++seed) {
    const RandomKey key(seed);
    onnx::Model model = seed % 2 == 0 ? unet.model : set.model;
    for (uint64_t i = 0; i <= key.bits(0) % 3; ++i) mutate_meaning(*model.mutable_graph(), key.with(i));
    try {
      const OnnxFile file = open_onnx(unet.folder, model);
      const OnnxTask task{TargetKind::Class, seed % 4 == 0 ? Shape{4, 4, 6} : Shape()};
      make_program(file.convert(inputs_of_size(file, 4), task).graph, {}, {});
      ++imported;
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(imported, 500);
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace convoy
