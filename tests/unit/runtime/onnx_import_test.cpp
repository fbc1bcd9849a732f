#include <cmath>

#include "support/onnx_builder.h"

namespace convoy {
namespace {

std::vector<std::string> tensor_names(const OnnxNetwork& network) {
  std::vector<std::string> names;
  for (const auto& [name, values] : network.tensors) names.push_back(name);
  return names;
}

void build_keras_network(OnnxBuilder& net) {
  net.floats("conv/kernel:0", {4, 3, 3, 3}).floats("conv/bias:0", {4}).floats("top/kernel:0", {16, 5});
  net.floats("top/bias:0", {5}).list("rows", {-1, 16});
  net.node("a Transpose x", {setting("perm", {0, 3, 1, 2})});
  net.node("b Conv a conv/kernel:0", {"name: 'auto_pad' s: 'SAME_UPPER'", setting("strides", {2, 2})});
  net.node("c Transpose b", {setting("perm", {0, 2, 3, 1})}).node("d Add c conv/bias:0").node("e Relu d");
  net.node("f Transpose e", {setting("perm", {0, 3, 1, 2})});
  net.node("g MaxPool f", {setting("kernel_shape", {2, 2}), setting("strides", {2, 2})});
  net.node("h Transpose g", {setting("perm", {0, 2, 3, 1})}).node("i Reshape h rows");
  net.node("j MatMul i top/kernel:0").node("k Add j top/bias:0").node("l Softmax k");
}

/// As x.view(x.size(0), -1) is written.
void flatten_by_shape(OnnxBuilder& net, const std::string& input) {
  net.list("zero", {0}).list("rest", {-1}).node("sizes Shape " + input).node("batch Gather sizes zero");
  net.node("shape Concat batch rest", {setting("axis", 0)}).node(fmt::format("flat Reshape {} shape", input));
}

TEST(OnnxImport, KerasTransposesAndBiasesFoldAway) {
  OnnxBuilder net({0, 8, 8, 3});
  build_keras_network(net);
  EXPECT_EQ(net.open().inputs()[0].sample, (Shape{3, 8, 8}));
  EXPECT_EQ(net.layers(true),
            "conv 3x3 stride 2x2 pad 0x0 and 1x1; relu; max_pool 2x2 stride 2x2; flatten, channels last; dense");
  const OnnxNetwork network = net.imported(true);
  EXPECT_EQ(tensor_names(network),
            (std::vector<std::string>{"conv/bias:0", "conv/kernel:0", "top/bias:0", "top/kernel:0"}));
  EXPECT_EQ(network.graph.layers.back().name, "top");
  EXPECT_TRUE(mentions(network.notices.at(0), "Softmax is dropped"));
  EXPECT_TRUE(net.layers(false).ends_with("dense; softmax"));
}

TEST(OnnxImport, ABakedBatchSizeDoesNotBind) {
  const std::vector<float> values{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
  for (const auto& [batch, shape] : std::vector<std::pair<int64_t, Shape>>{
           {1, {1, 4}}, {5, {5, -1}}, {5, {-1, 4}}, {0, {0, -1}}, {0, {1, -1}}, {0, {8, 4}}}) {
    OnnxBuilder net({batch, 2, 2});
    net.list("shape", shape).node("y Reshape x shape");
    EXPECT_EQ(run_onnx(net.open(), values, 3), values) << batch << shape_text(shape);
  }
  OnnxBuilder net({0, 2, 2});
  flatten_by_shape(net, "x");
  EXPECT_EQ(run_onnx(net.open(), values, 3), values);
}

TEST(OnnxImport, DataIsReshapedUnlessThatWouldScrambleIt) {
  const auto first_layer = [](const Shape& input, const Shape& data) {
    OnnxBuilder net(input);
    return convert_for_inputs(net.node("y Relu x").open(), {{"input", data}}, false, {}).graph.layers[0].name;
  };
  EXPECT_EQ(first_layer({1, 3, 8, 6}, {3, 8, 6}), "relu_1");
  EXPECT_EQ(first_layer({1, 3, 8, 6}, {144}), "reshape_input");
  EXPECT_EQ(first_layer({1, 2, 0}, {1, 2, 9}), "reshape_input");
  EXPECT_TRUE(fails_with("takes samples of shape [3, 8, 6]", [&] { first_layer({1, 3, 8, 6}, {3, 4, 12}); }));
  EXPECT_TRUE(fails_with("takes samples of shape [2, 9]", [&] { first_layer({1, 2, 9}, {1, 9, 2}); }));
}

TEST(OnnxImport, DataOfTheFilesOwnShapeGoesInAsItIsThoughTheInputSeemsChannelsLast) {
  for (const Shape& data : {Shape{1, 8, 8}, Shape{2, 5, 7}}) {
    OnnxBuilder net({0, data[0], data[1], data[2]});
    net.node("a Transpose x", {setting("perm", {0, 3, 1, 2})}).node("y Relu a");
    const Graph graph = convert_for_inputs(net.open(), {{"input", data}}, false, {}).graph;
    EXPECT_EQ(graph.input_shape(), data);
    EXPECT_EQ(std::get<Transpose>(graph.layers[0].op).axes, (Shape{2, 0, 1}));
  }
}

TEST(OnnxImport, WhatMixesSamplesIsRefused) {
  for (const int64_t batch : {0, 4}) {
    for (const char* line : {"y Reshape x halves", "y Reshape x pairs", "y Transpose x", "y ReduceMean x",
                             "y Add x each", "y Gather x zero", "y Slice x zero one"}) {
      OnnxBuilder net({batch, 6});
      net.list("halves", {2, -1})
          .list("pairs", {-1, 12})
          .list("zero", {0})
          .list("one", {1})
          .floats("each", {4, 6})
          .node(line);
      EXPECT_TRUE(mentions(net.error(), "mixes the samples")) << batch << line;
    }
  }
  OnnxBuilder net({0, 6});
  net.list("zero", {0}).node("sizes Shape x").node("n Gather sizes zero").node("count Cast n", {setting("to", 1)});
  EXPECT_TRUE(mentions(net.node("y Div x count").error(), "depends on the batch size"));
}

TEST(OnnxImport, SpeltOutActivationsBecomeOneLayer) {
  const auto layers = [](const std::vector<const char*>& lines) {
    OnnxBuilder net({0, 4});
    for (const auto& [name, value] : std::map<std::string, float>{{"0", 0},
                                                                  {"1", 1},
                                                                  {"3", 3},
                                                                  {"6", 6},
                                                                  {"half", 0.5},
                                                                  {"root2", std::sqrt(2.0F)},
                                                                  {"cubic", 0.044715F},
                                                                  {"gain", 0.7978846F},
                                                                  {"big", 1e6}})
      net.floats(name, {}, {value});
    for (const char* line : lines) net.node(line);
    return net.layers();
  };
  EXPECT_EQ(layers({"a Sigmoid x", "y Mul a x"}), "silu");
  EXPECT_EQ(layers({"r Tanh x", "a Div r root2", "b Erf a", "c Add b 1", "d Mul r c", "y Mul d half"}), "tanh; gelu");
  EXPECT_EQ(layers({"a Pow x 3", "b Mul cubic a", "c Add x b", "d Mul c gain", "e Tanh d", "f Add 1 e", "g Mul half x",
                    "y Mul g f"}),
            "gelu_tanh");
  EXPECT_EQ(layers({"a Mul half x", "b Neg x", "c Div b root2", "d Erfc c", "y Mul a d"}), "gelu");
  EXPECT_EQ(layers({"a Add x 3", "b Clip a 0 6", "c Mul x b", "y Div c 6"}), "hard_swish");
  EXPECT_EQ(layers({"a Relu x", "y Min a 6"}), "clip 0 to 6");
  // These only resemble one.
  EXPECT_EQ(layers({"a Mul x root2", "b Sigmoid a", "y Mul b x"}), "scale 1.4142135; sigmoid; multiply");
  EXPECT_EQ(layers({"a Sigmoid x", "b Mul a x", "y Min b big"}), "silu; clip -inf to 1000000");
}

TEST(OnnxImport, SpeltOutLayerNormsBecomeOneLayer) {
  const std::vector<std::vector<std::string>> endings{
      {"p Pow centred 2", "variance ReduceMean p", "a Add variance epsilon", "b Sqrt a", "c Div centred b",
       "d Mul c ln.weight", "y Add d ln.bias"},
      {"p Mul centred centred", "variance ReduceMean p", "a Add variance epsilon", "b Sqrt a", "c Reciprocal b",
       "gain Mul c ln.weight", "d Mul x gain", "e Mul mean gain", "f Sub ln.bias e", "y Add d f"},
      {"p Mul centred centred", "q ReduceMean p", "r ReduceMean centred", "s Mul r r", "t Sub q s", "variance Max t 0",
       "a Add variance epsilon", "b Sqrt a", "c Reciprocal b", "gain Mul c ln.weight", "d Mul centred gain",
       "y Add d ln.bias"}};
  for (const std::vector<std::string>& ending : endings) {
    OnnxBuilder net({0, 2}, 18);
    net.floats("ln.weight", {2}, {2, 3}).floats("ln.bias", {2}, {10, 20}).floats("epsilon", {}, {0.75});
    net.floats("0", {}, {0}).floats("2", {}, {2}).list("last", {-1});
    net.node("mean ReduceMean x last").node("centred Sub x mean");
    for (const std::string& line : ending)
      net.node(line.find("ReduceMean") == std::string::npos ? line : line + " last");
    EXPECT_EQ(net.layers(), "layer_norm");
    EXPECT_EQ(tensor_names(net.imported()), (std::vector<std::string>{"ln.bias", "ln.weight"}));
    const std::vector<float> found = run_onnx(net.open(), {1, 2}, 1);  // normalised, [-0.5, 0.5]
    EXPECT_FLOAT_EQ(found[0], 9);
    EXPECT_FLOAT_EQ(found[1], 21.5);
  }
}

TEST(OnnxImport, ALayerNormWithoutWeightsGetsNone) {
  const auto tensors = [](const std::string& scale, float value) {
    OnnxBuilder net({0, 2}, 17);
    return net.floats(scale, {2}, {value}).node("y LayerNormalization x " + scale).imported().tensors.size();
  };
  EXPECT_EQ(tensors("val_2", 1), 0);
  EXPECT_EQ(tensors("val_2", 2), 1);
  EXPECT_EQ(tensors("norm.weight", 1), 1);
}

TEST(OnnxImport, KerasViewsOfAnImageCostNoLayers) {
  OnnxBuilder net({0, 5, 7, 4});
  net.list("groups", {-1, 5, 7, 2, 2}).list("rows", {-1, 4}).list("image", {-1, 5, 7, 3}).floats("epsilon", {});
  net.floats("gamma", {2, 2}).floats("beta", {2, 2}).floats("kernel", {4, 3}).floats("bias", {3});
  const std::string axes = setting("axes", {1, 2, 4});
  net.node("g Reshape x groups").node("mean ReduceMean g", {axes}).node("c Sub g mean").node("p Mul c c");
  net.node("v ReduceMean p", {axes}).node("a Add v epsilon").node("b Sqrt a").node("r Reciprocal b");
  net.node("gain Mul r gamma").node("d Mul c gain").node("normed Add d beta");
  net.node("e Reshape normed rows").node("f MatMul e kernel").node("h Reshape f image").node("y Add h bias");
  EXPECT_EQ(net.layers(), "group_norm 2; conv 1x1; flatten, channels last");
}

TEST(OnnxImport, AnExpandRepeatsTheDataAndCostsNothingWhereBroadcastingWillDo) {
  OnnxBuilder net({0, 2, 2});
  net.node("mean GlobalAveragePool x").node("sizes Shape x").node("gate Expand mean sizes");
  EXPECT_EQ(run_onnx(net.open(), {1, 3, 5, 7}, 1), (std::vector<float>{2, 2, 6, 6}));
  EXPECT_EQ(run_onnx(net.node("y Mul x gate").open(), {1, 3, 5, 7}, 1), (std::vector<float>{2, 6, 30, 42}));
  EXPECT_TRUE(net.imported().tensors.empty());
}

TEST(OnnxImport, ASliceOfTheDataMayHaveAStep) {
  OnnxBuilder net({0, 2, 5});
  net.list("starts", {1}).list("ends", {99}).list("axes", {2}).list("steps", {3});
  net.node("y Slice x starts ends axes steps");
  EXPECT_EQ(run_onnx(net.open(), {0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, 1), (std::vector<float>{1, 4, 6, 9}));
}

TEST(OnnxImport, APartOfASequenceIsASlice) {
  const auto part = [](const char* sizes, int64_t position) {
    OnnxBuilder net({0, 5});
    net.list("each", {1, 4}).tensor("all", {}, onnx::Tensor::INT64).add_int64_data(2);
    net.list("position", {position}).node(fmt::format("parts SplitToSequence x {}", sizes), {setting("axis", 1)});
    return run_onnx(net.node("y SequenceAt parts position").open(), {1, 2, 3, 4, 5}, 1);
  };
  EXPECT_EQ(part("all", 1), (std::vector<float>{3, 4}));
  EXPECT_EQ(part("all", -1), (std::vector<float>{5}));
  EXPECT_EQ(part("each", 1), (std::vector<float>{2, 3, 4, 5}));
  EXPECT_TRUE(fails_with("SequenceAt", [&] { part("all", 3); }));
}

TEST(OnnxImport, ABiasIsNotFoldedIntoALayerThatAnotherReads) {
  OnnxBuilder net({0, 1});
  net.floats("w", {1, 2}, {1, 2}).floats("b", {2}, {10, 20}).node("a MatMul x w").node("c Add a b").node("y Mul c a");
  EXPECT_EQ(run_onnx(net.open(), {1}, 1), (std::vector<float>{11, 44}));
}

TEST(OnnxImport, TheInputsScalingIsNotTrained) {
  OnnxBuilder net({0, 2});
  net.floats("before", {2}).floats("w", {2, 3}).floats("after", {3});
  const Graph graph = net.node("a Mul x before").node("b MatMul a w").node("y Mul b after").imported().graph;
  std::map<std::string, bool> trained;
  for (const Parameter& parameter : ParameterLayout(graph).parameters)
    trained[parameter.name()] = parameter.spec.trained;
  EXPECT_EQ(trained, (std::map<std::string, bool>{{"before", false}, {"w", true}, {"after", true}}));
}

TEST(OnnxImport, BatchNormsGetTheirOwnTensorsAndPyTorchsMomentum) {
  OnnxBuilder net({0, 2});
  net.floats("a.weight", {2}, {1})
      .floats("a.bias", {2}, {0})
      .floats("a.running_mean", {2})
      .floats("b.running_mean", {2});
  net.node("a.running_var Identity a.weight");
  net.node("h BatchNormalization x a.weight a.bias a.running_mean a.running_var", {"name: 'momentum' f: 0.99"});
  net.node("y BatchNormalization h a.weight a.bias b.running_mean a.weight");
  const OnnxNetwork network = net.imported();
  EXPECT_EQ(tensor_names(network), (std::vector<std::string>{"a.bias", "a.running_mean", "a.running_var", "a.weight",
                                                             "b.bias", "b.running_mean", "b.running_var", "b.weight"}));
  EXPECT_EQ(std::get<BatchNorm>(network.graph.layers[0].op).momentum, 0.01);
  EXPECT_EQ(std::get<BatchNorm>(network.graph.layers[1].op).momentum, 0.1);
  EXPECT_TRUE(network.notices.empty());
}

TEST(OnnxImport, TiedWeightsAreCopiedWithANotice) {
  OnnxBuilder net({0, 2});
  const OnnxNetwork network =
      net.floats("fc.weight", {2, 2}).node("a MatMul x fc.weight").node("y MatMul a fc.weight").imported();
  EXPECT_EQ(network.tensors.at("fc.weight"), network.tensors.at("dense_1.weight"));
  EXPECT_TRUE(mentions(network.notices.at(0), "share \"fc.weight\""));
}

TEST(OnnxImport, WeightsComeInAnyFloatingType) {
  OnnxBuilder net({0, 1});
  net.tensor("half", {1, 1}, onnx::Tensor::FLOAT16).add_int32_data(0x4000);
  net.tensor("brain", {1, 1}, onnx::Tensor::BFLOAT16).set_raw_data("\x40\x40");
  net.tensor("wide", {1, 1}, onnx::Tensor::DOUBLE).add_double_data(5);
  net.node("node Constant", {"name: 'value' t { dims: [1, 1] data_type: 1 float_data: 7 }"});
  net.node("a MatMul x half").node("b MatMul a brain").node("c MatMul b wide").node("y MatMul c node");
  EXPECT_EQ(run_onnx(net.open(), {1}, 1), std::vector<float>{2 * 3 * 5 * 7});
}

TEST(OnnxImport, OneErrorListsAllThatIsUnsupported) {
  OnnxBuilder net({0, 2, 4, 4, 4});
  net.floats("w", {2, 2, 1, 1, 1, 1})
      .node("unused Einsum x")
      .node("a Exp x")
      .node("b Sqrt a")
      .node("c LSTM b")
      .node("d LSTM c");
  net.node("e Conv d w").node("f Pad e", {"name: 'mode' s: 'odd'"}).node("y Relu f", {setting("novel", 1)});
  EXPECT_TRUE(mentions(net.error(),
                       R"(net.onnx: convoy does not support Conv: 4-D windows (1 node, "e"); Exp (1 node, "a"); )"
                       R"(LSTM (2 nodes, such as "c"); Pad: mode = "odd" (1 node, "f"); )"
                       R"(Relu: the attribute "novel" (1 node, "y"); Sqrt: a root)"));
}

TEST(OnnxImport, ExternalDataStaysInTheFolderAndInItsFile) {
  const TempFolder outside;
  const std::vector<float> values{9, 2, 3};
  const std::string_view bytes = text_of(std::as_bytes(std::span(values)));
  put_file(outside / "w.bin", bytes);
  const auto run = [&](const std::string& location, const char* offset, const char* length) {
    OnnxBuilder net({0, 1});
    put_file(net.folder / "w.bin", bytes);
    std::filesystem::create_symlink("w.bin", net.folder / "near");
    std::filesystem::create_symlink(outside / "w.bin", net.folder / "far");
    std::filesystem::create_directory_symlink(outside.path(), net.folder / "door");
    onnx::Tensor& tensor = net.tensor("w", {1, 2}, onnx::Tensor::FLOAT);
    tensor.set_data_location(onnx::Tensor::EXTERNAL);
    for (const auto& [key, value] :
         std::map<std::string, std::string>{{"location", location}, {"offset", offset}, {"length", length}}) {
      onnx::KeyValue& entry = *tensor.add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    }
    return run_onnx(net.node("y MatMul x w").open(), {1}, 1);
  };
  for (const char* location : {"w.bin", "./w.bin", "near"})
    EXPECT_EQ(run(location, "4", "8"), (std::vector<float>{2, 3}));
  for (const Path& location :
       {outside / "w.bin", ".." / outside.path().filename() / "w.bin", Path("far"), Path("door/w.bin")})
    EXPECT_TRUE(fails_with("not inside the model's folder", [&] { run(location, "4", "8"); })) << location;
  EXPECT_TRUE(fails_with("cannot open", [&] { run("absent.bin", "4", "8"); }));
  EXPECT_TRUE(fails_with("not a regular file", [&] { run(".", "4", "8"); }));
  EXPECT_TRUE(fails_with("has only 12", [&] { run("w.bin", "5", "8"); }));
  EXPECT_TRUE(fails_with("has only 12", [&] { run("w.bin", "9223372036854775807", "8"); }));
  EXPECT_TRUE(fails_with("not a count of bytes", [&] { run("w.bin", "-4", "8"); }));
  EXPECT_TRUE(fails_with("its shape needs 8", [&] { run("w.bin", "0", "12"); }));
}

TEST(OnnxImport, WhatWouldTakeMuchMemoryIsRefusedFirst) {
  OnnxBuilder filled({0, 1});
  filled.list("shape", {1, int64_t{1} << 40}).node("w ConstantOfShape shape").node("y MatMul x w");
  EXPECT_TRUE(mentions(filled.error(), "the limit for a file of its size"));

  OnnxBuilder doubled({0, 1});
  doubled.floats("0", {1, 1});
  for (int i = 0; i < 45; ++i) doubled.node(fmt::format("{} Concat {} {}", i + 1, i, i), {setting("axis", 1)});
  EXPECT_TRUE(mentions(doubled.node("y MatMul x 45").error(), "the limit for a file of its size"));

  OnnxBuilder claimed({0, 1});
  claimed.tensor("w", {1, int64_t{1} << 40}, onnx::Tensor::FLOAT).add_float_data(1);
  EXPECT_TRUE(mentions(claimed.node("y MatMul x w").error(), "tensor \"w\": it has 4 bytes"));

  const auto opening = [&](const std::string& piece, int count) {
    std::string content;
    for (int i = 0; i < count; ++i) content += piece;
    return error_of([&] { open_onnx(filled.folder, content); });
  };
  EXPECT_TRUE(mentions(opening(std::string("\x42\0", 2), 2'100'000), "over 2,000,000 fields"));  // empty opsets
  EXPECT_TRUE(mentions(opening("\x7b", 100'000), "no valid field at byte 0"));                   // groups in groups
}

TEST(OnnxImport, EveryCutOfAFileIsRefused) {
  OnnxBuilder net({0, 8, 8, 3});
  build_keras_network(net);
  const std::string whole = net.model.SerializeAsString();
  for (size_t size = 0; size < whole.size(); ++size)
    EXPECT_TRUE(fails_with("export it again", [&] { open_onnx(net.folder, whole.substr(0, size)); })) << size;
}

TEST(OnnxImport, AMutatedFileIsImportedOrRefusedWithAnError) {
  OnnxBuilder keras({0, 8, 8, 3});
  build_keras_network(keras);
  OnnxBuilder torch({1, 4, 2, 2});
  torch.floats("g", {4})
      .list("pads", {0, 0, 1, 1, 0, 0, 1, 1})
      .list("one", {1})
      .list("three", {3})
      .floats("w", {2, 64});
  torch.node("a BatchNormalization x g g g g").node("b Pad a pads").node("c Slice b one three one");
  torch.node("d Concat c c", {setting("axis", 1)}).node("e ReduceMean d", {setting("axes", {2, 3})}).node("f Mul d e");
  flatten_by_shape(torch, "f");
  torch.node("y Gemm flat w", {setting("transB", 1)});

  int imported = 0;
  int refused = 0;
  for (uint64_t seed = 0; seed < 6000; ++seed) {
    const RandomKey key(seed);
    onnx::Model model = seed % 2 == 0 ? keras.model : torch.model;
    const bool changes_bytes = seed % 3 == 0;
    for (uint64_t i = 0; i <= key.bits(0) % 3 && !changes_bytes; ++i)
      mutate_meaning(*model.mutable_graph(), key.with(i));
    std::string bytes = model.SerializeAsString();
    if (changes_bytes) bytes[key.bits(1) % bytes.size()] = static_cast<char>(key.bits(2));
    try {
      const OnnxFile file = open_onnx(keras.folder, bytes);
      make_program(file.convert(inputs_of_size(file, 4), onnx_task(true)).graph, {}, {});
      ++imported;
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(imported, 1000);
  EXPECT_GT(refused, 1000);
}

}  // namespace
}  // namespace convoy
