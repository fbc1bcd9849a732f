#include "onnx/export/onnx_program.h"

#include <fmt/format.h>

#include <limits>

#include "base/error.h"
#include "base/text.h"
#include "base/version.h"
#include "onnx.pb.h"
#include "onnx/origin.h"

namespace convoy::onnx_export {
namespace {

/// The version of the file format that came with the opset. Runtimes refuse one that is newer than they are.
constexpr int64_t kIrVersion = 8;

constexpr const char* kBatchAxisName = "batch";

struct AttributeWriter {
  onnx::Attribute& message;

  void operator()(int64_t value) const {
    message.set_type(onnx::Attribute::INT);
    message.set_i(value);
  }
  void operator()(float value) const {
    message.set_type(onnx::Attribute::FLOAT);
    message.set_f(value);
  }
  void operator()(const std::string& value) const {
    message.set_type(onnx::Attribute::STRING);
    message.set_s(value);
  }
  void operator()(const Integers& values) const {
    message.set_type(onnx::Attribute::INTS);
    message.mutable_ints()->Add(values.begin(), values.end());
  }
};

void write_node(const Node& node, onnx::Node& message) {
  message.set_name(node.name);
  message.set_op_type(node.op);
  for (const Value& input : node.inputs) message.add_input(input);
  message.add_output(node.output);
  for (const Attribute& attribute : node.attributes) {
    onnx::Attribute& setting = *message.add_attribute();
    setting.set_name(attribute.name);
    std::visit(AttributeWriter{setting}, attribute.value);
  }
}

void write_initializer(Initializer initializer, onnx::Tensor& message) {
  message.set_name(initializer.name);
  message.set_data_type(static_cast<int32_t>(element_type(initializer.dtype)));
  message.mutable_dims()->Add(initializer.shape.begin(), initializer.shape.end());
  message.set_raw_data(std::move(initializer.bytes));
}

void write_port(const Port& port, onnx::ValueInfo& message) {
  message.set_name(port.name);
  message.set_doc_string(port.meaning);
  onnx::TensorType& type = *message.mutable_type()->mutable_tensor_type();
  type.set_elem_type(static_cast<int32_t>(element_type(port.dtype)));
  type.mutable_shape()->add_dim()->set_dim_param(kBatchAxisName);
  for (const int64_t size : port.sample) {
    onnx::Dimension& axis = *type.mutable_shape()->add_dim();
    size == kAnyLength ? axis.set_dim_param(kLengthAxisName) : axis.set_dim_value(size);
  }
}

}  // namespace

int64_t element_type(DType dtype) {
  if (dtype == DType::I64) return onnx::Tensor::INT64;
  return dtype == DType::F64 ? onnx::Tensor::DOUBLE : onnx::Tensor::FLOAT;
}

void check_file_size(int64_t bytes) {
  if (bytes <= std::numeric_limits<int32_t>::max()) return;
  throw Error(fmt::format("as ONNX it would take {} or more, and an ONNX file must be under 2 GiB", bytes_text(bytes)),
              "export a smaller network, or load the model file in PyTorch; see convoy-models(7)");
}

std::string serialize(OnnxProgram program) {
  onnx::Model model;
  model.set_ir_version(kIrVersion);
  model.set_producer_name("convoy");
  model.set_producer_version(std::string(version()));
  onnx::Opset& opset = *model.add_opset_import();
  opset.set_domain("");
  opset.set_version(kOpset);
  for (const auto& [key, value] : program.metadata) {
    onnx::KeyValue& entry = *model.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }

  onnx::Graph& graph = *model.mutable_graph();
  graph.set_name("model");
  for (const Port& input : program.inputs) write_port(input, *graph.add_input());
  for (const Port& output : program.outputs) write_port(output, *graph.add_output());
  for (const Node& node : program.nodes) write_node(node, *graph.add_node());
  for (Initializer& initializer : program.initializers)
    write_initializer(std::move(initializer), *graph.add_initializer());

  // record_origin() cannot hash a graph that is too large.
  check_file_size(static_cast<int64_t>(model.ByteSizeLong()));
  record_origin(program.origin, model);
  check_file_size(static_cast<int64_t>(model.ByteSizeLong()));
  return model.SerializeAsString();
}

}  // namespace convoy::onnx_export
