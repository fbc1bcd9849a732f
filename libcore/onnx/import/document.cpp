#include "onnx/import/document.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <set>

#include "base/text.h"
#include "base/unicode.h"
#include "data/format/schema.h"
#include "onnx.pb.h"
#include "onnx/import/classifier_outputs.h"
#include "onnx/import/conversion.h"
#include "onnx/import/external_data.h"
#include "onnx/import/framing.h"
#include "onnx/origin.h"

namespace convoy::onnx_import {
namespace {

constexpr int kMaxNodes = 100'000;
constexpr size_t kLongestName = 4096;

std::optional<DType> dtype_of(int32_t type) {
  switch (type) {
    case onnx::Tensor::FLOAT: return DType::F32;
    case onnx::Tensor::FLOAT16: return DType::F16;
    case onnx::Tensor::BFLOAT16: return DType::BF16;
    case onnx::Tensor::DOUBLE: return DType::F64;
    case onnx::Tensor::BOOL: return DType::Bool;
    case onnx::Tensor::UINT8: return DType::U8;
    case onnx::Tensor::INT8: return DType::I8;
    case onnx::Tensor::UINT16: return DType::U16;
    case onnx::Tensor::INT16: return DType::I16;
    case onnx::Tensor::UINT32: return DType::U32;
    case onnx::Tensor::INT32: return DType::I32;
    case onnx::Tensor::UINT64: return DType::U64;
    case onnx::Tensor::INT64: return DType::I64;
    default: return std::nullopt;
  }
}

/// The first `width` bytes of each number, which hold all of a narrower type.
template <typename Numbers>
std::string packed(const Numbers& numbers, int64_t width) {
  std::string bytes;
  bytes.reserve(numbers.size() * width);
  for (const auto number : numbers) bytes += text_of(bytes_of_value(number).first(width));
  return bytes;
}

template <typename Numbers>
Array list_array(const Numbers& numbers, DType dtype) {
  return {{numbers.size()},
          dtype,
          !is_floating(dtype),
          std::make_shared<const std::string>(packed(numbers, size_of(dtype)))};
}

std::string take_bytes(onnx::Tensor& tensor, DType dtype, int64_t size, ExternalData& external) {
  if (tensor.data_location() == onnx::Tensor::EXTERNAL) {
    std::map<std::string, std::string> place;
    for (const onnx::KeyValue& entry : tensor.external_data()) place[entry.key()] = entry.value();
    return external.read(place, size);
  }
  if (!tensor.raw_data().empty()) return std::move(*tensor.mutable_raw_data());
  switch (dtype) {
    case DType::F32: return packed(tensor.float_data(), 4);
    case DType::F64: return packed(tensor.double_data(), 8);
    case DType::I64: return packed(tensor.int64_data(), 8);
    case DType::U32:
    case DType::U64: return packed(tensor.uint64_data(), size_of(dtype));
    default: return packed(tensor.int32_data(), size_of(dtype));
  }
}

Attribute take_tensor(onnx::Tensor& tensor, ExternalData& external) try {
  const std::optional<DType> dtype = dtype_of(tensor.data_type());
  if (!dtype) return {};
  const Shape shape(tensor.dims().begin(), tensor.dims().end());
  const int64_t size = checked_count(shape) * size_of(*dtype);
  auto bytes = std::make_shared<const std::string>(take_bytes(tensor, *dtype, size, external));
  if (std::ssize(*bytes) == size) return Array{shape, *dtype, !is_floating(*dtype), std::move(bytes)};
  throw Error(fmt::format("it has {}, but {} of {} needs {}", count_text(std::ssize(*bytes), "byte"), shape_text(shape),
                          dtype_name(*dtype), count_text(size)),
              "copy or export the model again");
} catch (const Error& error) {
  throw error.at("tensor " + in_quotes(tensor.name()));
}

/// The oldest files leave `type` out, and then the field that is present gives the type.
Attribute take_attribute(onnx::Attribute& attribute, ExternalData& external) {
  using Given = onnx::Attribute;
  const auto is = [&](Given::Type type, bool present) {
    return attribute.has_type() ? attribute.type() == type : present;
  };
  if (is(Given::FLOAT, attribute.has_f())) return array_of({}, {attribute.f()}, false);
  if (is(Given::INT, attribute.has_i())) return array_of({}, {static_cast<double>(attribute.i())}, true);
  if (is(Given::STRING, attribute.has_s())) return attribute.s();
  if (is(Given::TENSOR, attribute.has_t())) return take_tensor(*attribute.mutable_t(), external);
  if (is(Given::FLOATS, attribute.floats_size() > 0)) return list_array(attribute.floats(), DType::F32);
  if (is(Given::INTS, attribute.ints_size() > 0)) return list_array(attribute.ints(), DType::I64);
  return {};
}

bool is_standard(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

Node take_node(onnx::Node& given, ExternalData& external) {
  Node node{is_standard(given.domain()) ? given.op_type() : fmt::format("{}.{}", given.domain(), given.op_type()),
            given.name().empty() ? given.output(0) : given.name(),
            {given.input().begin(), given.input().end()},
            {given.output().begin(), given.output().end()}};
  for (onnx::Attribute& attribute : *given.mutable_attribute())
    node.attributes[attribute.name()] = take_attribute(attribute, external);
  return node;
}

/// Takes the nodes that the output depends on, and returns the names that they read.
std::set<std::string> take_nodes(onnx::Graph& graph, Document& document, ExternalData& external) {
  std::set<std::string> needed{document.output};
  for (int i = graph.node_size(); i-- > 0;) {
    onnx::Node& node = *graph.mutable_node(i);
    if (std::ranges::none_of(node.output(), [&](const std::string& name) { return needed.contains(name); })) continue;
    for (const std::string& name : node.input()) {
      if (name.size() > kLongestName) throw Error(fmt::format("a name has over {} bytes", count_text(kLongestName)));
      if (!name.empty()) needed.insert(name);
    }
    document.nodes.push_back(take_node(node, external));
  }
  std::ranges::reverse(document.nodes);
  return needed;
}

std::vector<std::string> class_names(const ClassifierOutputs& outputs, ExternalData& external) {
  std::vector<std::string> names;
  Attribute numbers;
  if (outputs.class_tensor != nullptr) {
    onnx::Tensor tensor = *outputs.class_tensor;
    names.assign(tensor.string_data().begin(), tensor.string_data().end());
    numbers = take_tensor(tensor, external);
  } else if (outputs.class_attribute != nullptr) {
    names.assign(outputs.class_attribute->strings().begin(), outputs.class_attribute->strings().end());
    numbers = list_array(outputs.class_attribute->ints(), DType::I64);
  }
  const auto* array = std::get_if<Array>(&numbers);
  if ((array != nullptr ? array->size() : 0) + std::ssize(names) > kMaxTargets)
    throw Error(fmt::format("it names over {} classes", count_text(kMaxTargets)));
  for (int64_t i = 0; array != nullptr && i < array->size(); ++i) names.push_back(fmt::format("{}", array->at(i)));
  std::set<std::string> seen;
  for (std::string& name : names) {
    if (!is_utf8(name)) throw Error(fmt::format("its class {} is not UTF-8", in_quotes(name)));
    name = normalize_name(name);
    if (!seen.insert(name).second) throw Error(fmt::format("it names the class {} twice", in_quotes(name)));
  }
  return names;
}

/// Lists the unsupported ops, for the end of an error that stops the import before its nodes are converted. The user
/// then learns of both problems at once.
std::string unknown_ops_text(const Document& document) {
  std::set<std::string> unknown;
  for (const Node& node : document.nodes) unknown.insert(printable(node.op.substr(0, 80)));
  for (const std::string& op : known_ops()) unknown.erase(op);
  if (unknown.empty()) return "";
  return fmt::format("; and convoy does not support {:.2000}", fmt::format("{}", fmt::join(unknown, ", ")));
}

void read_inputs(const onnx::Graph& graph, std::set<std::string> needed, Document& document) {
  for (const onnx::ValueInfo& input : graph.input()) {
    if (needed.erase(input.name()) == 0 || document.initializers.contains(input.name())) continue;
    if (document.inputs.size() == kMaxInputs) {
      throw Error(fmt::format("it has over {} inputs{}", kMaxInputs, unknown_ops_text(document)),
                  "export it with its weights, and with fewer inputs");
    }
    const onnx::TensorType& type = input.type().tensor_type();
    Shape shape;
    for (const onnx::Dimension& size : type.shape().dim()) shape.push_back(std::max<int64_t>(size.dim_value(), 0));
    if (shape.empty()) {
      throw Error(fmt::format("its input, {}, is not a tensor with axes{}", in_quotes(input.name()),
                              unknown_ops_text(document)),
                  "export it with the input's shape");
    }
    checked_count(shape);
    document.inputs.push_back({input.name(), shape, dtype_of(type.elem_type()).value_or(DType::I64)});
  }
  if (document.inputs.empty()) throw Error("its output does not depend on any input");
}

/// A lone input with one axis is one sample. Beside other inputs, it has a number for each sample.
void find_batch(Document& document) {
  document.has_batch_axis = document.inputs.size() > 1 || document.inputs[0].shape.size() > 1;
  if (!document.has_batch_axis) return;
  std::set<int64_t> sizes;
  std::vector<std::string> names;
  for (const DocumentInput& input : document.inputs) {
    if (input.shape[0] != 0) sizes.insert(input.shape[0]);
    names.push_back(in_quotes(input.name));
  }
  if (sizes.size() > 1) {
    throw Error(fmt::format("its inputs {} differ in their first size, which must be the batch's{}", list_text(names),
                            unknown_ops_text(document)),
                "export it with its weights, and with the batch as the first axis of each input");
  }
  document.batch = sizes.empty() ? kAnyBatch : *sizes.begin();
}

onnx::Model parse_model(const File& file, Budget& budget) {
  check_framing(file);
  budget.allow_for_file(file.size());
  budget.spend(2 * file.size());
  const Bytes bytes = file.read_at(0, file.size());
  onnx::Model model;
  if (!model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
    throw Error("it is damaged: a list of numbers does not parse", "copy or export it again");
  if (model.graph().output_size() == 0)
    throw Error("it holds no graph with an output, so it is damaged or is not an ONNX model",
                "copy or export it again");
  if (model.graph().node_size() > kMaxNodes) throw Error(fmt::format("it has over {} nodes", count_text(kMaxNodes)));
  return model;
}

}  // namespace

Document read_document(const File& file, const Path& folder) {
  Document document;
  onnx::Model model = parse_model(file, document.budget);
  document.producer = trim(fmt::format("{} {}", model.producer_name(), model.producer_version()));
  document.origin = recorded_origin(model);
  for (const onnx::Opset& opset : model.opset_import()) {
    if (is_standard(opset.domain())) document.opset = opset.version();
  }
  if (model.opset_import().empty()) throw Error("it names no opset, so it may be cut short", "copy or export it again");

  onnx::Graph& graph = *model.mutable_graph();
  document.output = graph.output(0).name();
  document.output_count = graph.output_size();
  ExternalData external(folder, document.budget);
  if (const std::optional<ClassifierOutputs> outputs = find_classifier_outputs(graph)) {
    document.picks_class = true;
    document.output = outputs->scores;
    document.classes = class_names(*outputs, external);
  }
  const std::set<std::string> needed = take_nodes(graph, document, external);
  for (onnx::Tensor& tensor : *graph.mutable_initializer()) {
    if (!needed.contains(tensor.name())) continue;
    const auto [entry, is_new] = document.initializers.emplace(tensor.name(), take_tensor(tensor, external));
    if (!is_new) throw Error(fmt::format("it has two tensors named {}", in_quotes(tensor.name())));
    if (auto* array = std::get_if<Array>(&entry->second)) array->name = array->origin = entry->first;
  }
  read_inputs(graph, needed, document);
  find_batch(document);
  return document;
}

}  // namespace convoy::onnx_import
