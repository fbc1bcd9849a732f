#include <fmt/format.h>
#include <fmt/ranges.h>
#include <google/protobuf/text_format.h>
#include <gtest/gtest.h>

#include <cmath>

#include "base/random.h"
#include "base/text.h"
#include "support/errors.h"
#include "support/onnx_models.h"

namespace convoy {
namespace {

/// Writes a model whose input is "x", and whose output is that of its last node.
class Builder {
 public:
  /// A size of 0 is symbolic.
  explicit Builder(const Shape& input, int64_t opset = 13) {
    model.add_opset_import()->set_version(opset);
    onnx::ValueInfo& x = *model.mutable_graph()->add_input();
    x.set_name("x");
    onnx::TensorType& type = *x.mutable_type()->mutable_tensor_type();
    type.set_elem_type(onnx::Tensor::FLOAT);
    for (const int64_t size : input) {
      onnx::Dimension& dimension = *type.mutable_shape()->add_dim();
      size == 0 ? dimension.set_dim_param("n") : dimension.set_dim_value(size);
    }
    model.mutable_graph()->add_output();
  }

  onnx::Tensor& tensor(const std::string& name, const Shape& shape, onnx::Tensor::Type type) {
    onnx::Tensor& tensor = *model.mutable_graph()->add_initializer();
    tensor.set_name(name);
    tensor.set_data_type(type);
    tensor.mutable_dims()->Add(shape.begin(), shape.end());
    return tensor;
  }

  /// Random unless they are given.
  Builder& floats(const std::string& name, const Shape& shape, const std::vector<float>& values = {}) {
    onnx::Tensor& made = tensor(name, shape, onnx::Tensor::FLOAT);
    for (int64_t i = 0; i < element_count(shape); ++i)
      made.add_float_data(values.empty() ? static_cast<float>(RandomKey(0).with(name).uniform(i))
                                         : values[i % values.size()]);
    return *this;
  }

  Builder& list(const std::string& name, const Shape& values) {
    tensor(name, {std::ssize(values)}, onnx::Tensor::INT64).mutable_int64_data()->Add(values.begin(), values.end());
    return *this;
  }

  /// `line` is "OUTPUT OP INPUT...", and each attribute is in protobuf's text format.
  Builder& node(std::string_view line, const std::vector<std::string>& attributes = {}) {
    const std::vector<std::string_view> words = split(line, ' ');
    onnx::Node& node = *model.mutable_graph()->add_node();
    node.add_output(std::string(words[0]));
    node.set_op_type(std::string(words[1]));
    for (size_t i = 2; i < words.size(); ++i) node.add_input(std::string(words[i]));
    for (const std::string& text : attributes)
      EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, node.add_attribute()));
    model.mutable_graph()->mutable_output(0)->set_name(node.output(0));
    return *this;
  }

  OnnxFile open() const { return open_onnx(folder, model); }

  OnnxNetwork imported(bool classifier = false) const {
    const OnnxFile file = open();
    return file.convert(file.sample_shape(), classifier);
  }

  std::string layers(bool classifier = false) const {
    std::vector<std::string> descriptions;
    for (const Layer& layer : imported(classifier).graph.layers) descriptions.push_back(describe(layer.op));
    return fmt::format("{}", fmt::join(descriptions, "; "));
  }

  std::string error() const {
    return error_of([&] { imported(); });
  }

  onnx::Model model;
  TempFolder folder;
};

std::string setting(const char* name, const Shape& values) {
  return fmt::format("name: '{}' ints: {}", name, shape_text(values));
}
std::string setting(const char* name, int value) { return fmt::format("name: '{}' i: {}", name, value); }

std::vector<std::string> tensor_names(const OnnxNetwork& network) {
  std::vector<std::string> names;
  for (const auto& [name, values] : network.tensors) names.push_back(name);
  return names;
}

void build_keras_network(Builder& net) {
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
void flatten_by_shape(Builder& net, const std::string& input) {
  net.list("zero", {0}).list("rest", {-1}).node("sizes Shape " + input).node("batch Gather sizes zero");
  net.node("shape Concat batch rest", {setting("axis", 0)}).node(fmt::format("flat Reshape {} shape", input));
}

TEST(OnnxImport, KerasTransposesAndBiasesFoldAway) {
  Builder net({0, 8, 8, 3});
  build_keras_network(net);
  EXPECT_EQ(net.open().sample_shape(), (Shape{3, 8, 8}));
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
    Builder net({batch, 2, 2});
    net.list("shape", shape).node("y Reshape x shape");
    EXPECT_EQ(run_onnx(net.open(), values, 3), values) << batch << shape_text(shape);
  }
  Builder net({0, 2, 2});
  flatten_by_shape(net, "x");
  EXPECT_EQ(run_onnx(net.open(), values, 3), values);
}

TEST(OnnxImport, DataIsReshapedUnlessThatWouldScrambleIt) {
  const auto first_layer = [](const Shape& input, const Shape& data) {
    Builder net(input);
    return convert_for_input(net.node("y Relu x").open(), data, false, false).graph.layers[0].name;
  };
  EXPECT_EQ(first_layer({1, 3, 8, 6}, {3, 8, 6}), "relu_1");
  EXPECT_EQ(first_layer({1, 3, 8, 6}, {144}), "reshape_input");
  EXPECT_EQ(first_layer({1, 2, 0}, {1, 2, 9}), "reshape_input");
  EXPECT_TRUE(fails_with("takes samples of shape [3, 8, 6]", [&] { first_layer({1, 3, 8, 6}, {3, 4, 12}); }));
  EXPECT_TRUE(fails_with("takes samples of shape [2, 9]", [&] { first_layer({1, 2, 9}, {1, 9, 2}); }));
}

TEST(OnnxImport, DataOfTheFilesOwnShapeGoesInAsItIsThoughTheInputSeemsChannelsLast) {
  for (const Shape& data : {Shape{1, 8, 8}, Shape{2, 5, 7}}) {
    Builder net({0, data[0], data[1], data[2]});
    net.node("a Transpose x", {setting("perm", {0, 3, 1, 2})}).node("y Relu a");
    const Graph graph = convert_for_input(net.open(), data, false, false).graph;
    EXPECT_EQ(graph.input_shape(), data);
    EXPECT_EQ(std::get<Transpose>(graph.layers[0].op).axes, (Shape{2, 0, 1}));
  }
}

TEST(OnnxImport, WhatMixesSamplesIsRefused) {
  for (const int64_t batch : {0, 4}) {
    for (const char* line : {"y Reshape x halves", "y Reshape x pairs", "y Transpose x", "y ReduceMean x",
                             "y Add x each", "y Gather x zero", "y Slice x zero one"}) {
      Builder net({batch, 6});
      net.list("halves", {2, -1})
          .list("pairs", {-1, 12})
          .list("zero", {0})
          .list("one", {1})
          .floats("each", {4, 6})
          .node(line);
      EXPECT_TRUE(mentions(net.error(), "mixes the samples")) << batch << line;
    }
  }
  Builder net({0, 6});
  net.list("zero", {0}).node("sizes Shape x").node("n Gather sizes zero").node("count Cast n", {setting("to", 1)});
  EXPECT_TRUE(mentions(net.node("y Div x count").error(), "depends on the batch size"));
}

TEST(OnnxImport, SpeltOutActivationsBecomeOneLayer) {
  const auto layers = [](const std::vector<const char*>& lines) {
    Builder net({0, 4});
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
    Builder net({0, 2}, 18);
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
    Builder net({0, 2}, 17);
    return net.floats(scale, {2}, {value}).node("y LayerNormalization x " + scale).imported().tensors.size();
  };
  EXPECT_EQ(tensors("val_2", 1), 0);
  EXPECT_EQ(tensors("val_2", 2), 1);
  EXPECT_EQ(tensors("norm.weight", 1), 1);
}

TEST(OnnxImport, KerasViewsOfAnImageCostNoLayers) {
  Builder net({0, 5, 7, 4});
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
  Builder net({0, 2, 2});
  net.node("mean GlobalAveragePool x").node("sizes Shape x").node("gate Expand mean sizes");
  EXPECT_EQ(run_onnx(net.open(), {1, 3, 5, 7}, 1), (std::vector<float>{2, 2, 6, 6}));
  EXPECT_EQ(run_onnx(net.node("y Mul x gate").open(), {1, 3, 5, 7}, 1), (std::vector<float>{2, 6, 30, 42}));
  EXPECT_TRUE(net.imported().tensors.empty());
}

TEST(OnnxImport, ASliceOfTheDataMayHaveAStep) {
  Builder net({0, 2, 5});
  net.list("starts", {1}).list("ends", {99}).list("axes", {2}).list("steps", {3});
  net.node("y Slice x starts ends axes steps");
  EXPECT_EQ(run_onnx(net.open(), {0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, 1), (std::vector<float>{1, 4, 6, 9}));
}

TEST(OnnxImport, APartOfASequenceIsASlice) {
  const auto part = [](const char* sizes, int64_t position) {
    Builder net({0, 5});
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
  Builder net({0, 1});
  net.floats("w", {1, 2}, {1, 2}).floats("b", {2}, {10, 20}).node("a MatMul x w").node("c Add a b").node("y Mul c a");
  EXPECT_EQ(run_onnx(net.open(), {1}, 1), (std::vector<float>{11, 44}));
}

TEST(OnnxImport, TheInputsScalingIsNotTrained) {
  Builder net({0, 2});
  net.floats("before", {2}).floats("w", {2, 3}).floats("after", {3});
  const Graph graph = net.node("a Mul x before").node("b MatMul a w").node("y Mul b after").imported().graph;
  std::map<std::string, bool> trained;
  for (const Parameter& parameter : ParameterLayout(graph).parameters)
    trained[parameter.name()] = parameter.spec.trained;
  EXPECT_EQ(trained, (std::map<std::string, bool>{{"before", false}, {"w", true}, {"after", true}}));
}

TEST(OnnxImport, BatchNormsGetTheirOwnTensorsAndPyTorchsMomentum) {
  Builder net({0, 2});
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
  Builder net({0, 2});
  const OnnxNetwork network =
      net.floats("fc.weight", {2, 2}).node("a MatMul x fc.weight").node("y MatMul a fc.weight").imported();
  EXPECT_EQ(network.tensors.at("fc.weight"), network.tensors.at("dense_1.weight"));
  EXPECT_TRUE(mentions(network.notices.at(0), "share \"fc.weight\""));
}

TEST(OnnxImport, WeightsComeInAnyFloatingType) {
  Builder net({0, 1});
  net.tensor("half", {1, 1}, onnx::Tensor::FLOAT16).add_int32_data(0x4000);
  net.tensor("brain", {1, 1}, onnx::Tensor::BFLOAT16).set_raw_data("\x40\x40");
  net.tensor("wide", {1, 1}, onnx::Tensor::DOUBLE).add_double_data(5);
  net.node("node Constant", {"name: 'value' t { dims: [1, 1] data_type: 1 float_data: 7 }"});
  net.node("a MatMul x half").node("b MatMul a brain").node("c MatMul b wide").node("y MatMul c node");
  EXPECT_EQ(run_onnx(net.open(), {1}, 1), std::vector<float>{2 * 3 * 5 * 7});
}

TEST(OnnxImport, OneErrorListsAllThatIsUnsupported) {
  Builder net({0, 2, 4, 4, 4});
  net.floats("w", {2, 2, 1, 1, 1})
      .node("unused Einsum x")
      .node("a Exp x")
      .node("b Sqrt a")
      .node("c LSTM b")
      .node("d LSTM c");
  net.node("e Conv d w").node("f Pad e", {"name: 'mode' s: 'odd'"}).node("y Relu f", {setting("novel", 1)});
  EXPECT_TRUE(mentions(net.error(),
                       R"(net.onnx: convoy does not support Conv: 3-D windows (1 node, "e"); Exp (1 node, "a"); )"
                       R"(LSTM (2 nodes, such as "c"); Pad: mode = "odd" (1 node, "f"); )"
                       R"(Relu: the attribute "novel" (1 node, "y"); Sqrt: a root)"));
}

TEST(OnnxImport, ExternalDataStaysInTheFolderAndInItsFile) {
  const TempFolder outside;
  const std::vector<float> values{9, 2, 3};
  const std::string_view bytes = text_of(std::as_bytes(std::span(values)));
  put_file(outside / "w.bin", bytes);
  const auto run = [&](const std::string& location, const char* offset, const char* length) {
    Builder net({0, 1});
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
  Builder filled({0, 1});
  filled.list("shape", {1, int64_t{1} << 40}).node("w ConstantOfShape shape").node("y MatMul x w");
  EXPECT_TRUE(mentions(filled.error(), "the limit for a file of its size"));

  Builder doubled({0, 1});
  doubled.floats("0", {1, 1});
  for (int i = 0; i < 45; ++i) doubled.node(fmt::format("{} Concat {} {}", i + 1, i, i), {setting("axis", 1)});
  EXPECT_TRUE(mentions(doubled.node("y MatMul x 45").error(), "the limit for a file of its size"));

  Builder claimed({0, 1});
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
  Builder net({0, 8, 8, 3});
  build_keras_network(net);
  const std::string whole = net.model.SerializeAsString();
  for (size_t size = 0; size < whole.size(); ++size)
    EXPECT_TRUE(fails_with("export it again", [&] { open_onnx(net.folder, whole.substr(0, size)); })) << size;
}

/// Changes what a node is, reads or is set to, or a list of numbers, and leaves the file well formed.
void mutate_meaning(onnx::Graph& graph, RandomKey key) {
  constexpr std::array<int64_t, 10> kNumbers{0, 1, -1, 2, 3, -5, 1 << 20, 1'000'000'007, INT64_MAX, INT64_MIN};
  uint64_t draws = 0;
  const auto pick = [&](auto& items) -> auto& { return items[static_cast<int>(key.bits(draws++) % items.size())]; };
  static const std::vector<std::string> ops = importable_onnx_ops();
  onnx::Node& node = pick(*graph.mutable_node());
  onnx::Tensor& tensor = pick(*graph.mutable_initializer());
  switch (key.bits(draws++) % 7) {
    case 0: node.clear_attribute(); [[fallthrough]];
    case 1: return node.set_op_type(pick(ops));
    case 2: return node.add_input(tensor.name());
    case 3: pick(*node.mutable_input()) = pick(*graph.mutable_node()).output(0); return;
    case 4: pick(*node.mutable_input()) = tensor.name(); return;
    case 5:
      if (tensor.int64_data_size() > 0) pick(*tensor.mutable_int64_data()) = pick(kNumbers);
      return;
    default:
      if (node.attribute_size() == 0) return;
      onnx::Attribute& attribute = pick(*node.mutable_attribute());
      if (attribute.ints_size() == 0) return attribute.set_i(pick(kNumbers));
      pick(*attribute.mutable_ints()) = pick(kNumbers);
  }
}

TEST(OnnxImport, AMutatedFileIsImportedOrRefusedWithAnError) {
  Builder keras({0, 8, 8, 3});
  build_keras_network(keras);
  Builder torch({1, 4, 2, 2});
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
      Shape sample = file.sample_shape();
      std::ranges::replace(sample, 0, 4);
      make_program(file.convert(sample, true).graph, {}, {});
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
