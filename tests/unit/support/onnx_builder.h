#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <google/protobuf/text_format.h>
#include <gtest/gtest.h>

#include "base/random.h"
#include "base/text.h"
#include "support/errors.h"
#include "support/onnx_models.h"

namespace convoy {

/// Writes a model whose first input is "x", and whose output is that of its last node.
class OnnxBuilder {
 public:
  /// A size of 0 is symbolic.
  explicit OnnxBuilder(const Shape& shape, int64_t opset = 13) {
    model.add_opset_import()->set_version(opset);
    model.mutable_graph()->add_output();
    input("x", shape);
  }

  OnnxBuilder& input(const std::string& name, const Shape& shape, onnx::Tensor::Type element = onnx::Tensor::FLOAT) {
    onnx::ValueInfo& x = *model.mutable_graph()->add_input();
    x.set_name(name);
    onnx::TensorType& type = *x.mutable_type()->mutable_tensor_type();
    type.set_elem_type(element);
    for (const int64_t size : shape) {
      onnx::Dimension& dimension = *type.mutable_shape()->add_dim();
      size == 0 ? dimension.set_dim_param("n") : dimension.set_dim_value(size);
    }
    return *this;
  }

  onnx::Tensor& tensor(const std::string& name, const Shape& shape, onnx::Tensor::Type type) {
    onnx::Tensor& tensor = *model.mutable_graph()->add_initializer();
    tensor.set_name(name);
    tensor.set_data_type(type);
    tensor.mutable_dims()->Add(shape.begin(), shape.end());
    return tensor;
  }

  /// Random unless they are given.
  OnnxBuilder& floats(const std::string& name, const Shape& shape, const std::vector<float>& values = {}) {
    onnx::Tensor& made = tensor(name, shape, onnx::Tensor::FLOAT);
    for (int64_t i = 0; i < element_count(shape); ++i)
      made.add_float_data(values.empty() ? static_cast<float>(RandomKey(0).with(name).uniform(i))
                                         : values[i % values.size()]);
    return *this;
  }

  OnnxBuilder& list(const std::string& name, const Shape& values) {
    tensor(name, {std::ssize(values)}, onnx::Tensor::INT64).mutable_int64_data()->Add(values.begin(), values.end());
    return *this;
  }

  /// `line` is "OUTPUT OP INPUT...", and each attribute is in protobuf's text format.
  OnnxBuilder& node(std::string_view line, const std::vector<std::string>& attributes = {}) {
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
    return file.convert(file.inputs(), onnx_task(classifier));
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

inline std::string setting(const char* name, const Shape& values) {
  return fmt::format("name: '{}' ints: {}", name, shape_text(values));
}
inline std::string setting(const char* name, int value) { return fmt::format("name: '{}' i: {}", name, value); }

/// Changes what a node is, reads or is set to, or a list of numbers, and leaves the file well formed.
inline void mutate_meaning(onnx::Graph& graph, RandomKey key) {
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

}  // namespace convoy
