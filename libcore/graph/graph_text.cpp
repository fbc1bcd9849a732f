#include "graph/graph_text.h"

#include <fmt/format.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>

#include "base/error.h"
#include "base/text.h"
#include "graph.pb.h"
#include "graph/op_message.h"

namespace convoy {
namespace {

namespace pb = google::protobuf;

constexpr int kGraphVersion = 1;

class FirstError final : public pb::io::ErrorCollector {
 public:
#if GOOGLE_PROTOBUF_VERSION >= 4022000
  void RecordError(int line, int column, absl::string_view message) override {
#else
  void AddError(int line, int column, const std::string& message) override {
#endif
    if (text.empty()) text = fmt::format("line {}, column {}: {}", line + 1, column + 1, std::string(message));
  }

  std::string text;
};

void check_name(const std::string& name) {
  if (name.empty() || printable(name) != name) throw Error("its names must be printable UTF-8");
}

Layer read_layer(const graph::Layer& message, const std::string& name) {
  check_name(name);
  Layer layer{name, read_op(message), {message.input().begin(), message.input().end()}};
  for (const auto& [key, tensor] : message.tensor_name()) {
    const std::optional<Role> role = kRoleNames.find(key);
    if (!role || !is_parameter(*role)) throw Error(fmt::format("it has no tensor {}", in_quotes(key)), kGraphHint);
    check_name(tensor);
    layer.tensor_names[*role] = tensor;
  }
  return layer;
}

}  // namespace

Graph parse_graph(const std::string& text) {
  graph::Graph message;
  FirstError error;
  pb::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  const bool parsed = parser.ParseFromString(text, &message);
  // The version is written first, so it is known even if a newer format's fields stopped the parser.
  if (message.has_format_version() && message.format_version() != kGraphVersion) {
    throw Error(
        fmt::format("it has graph format {}, and this convoy reads format {}", message.format_version(), kGraphVersion),
        "use a newer convoy");
  }
  if (!parsed) throw Error(error.text, kGraphHint);

  if (message.input_size() > 0 && message.input_shape_size() > 0)
    throw Error("it has both `input_shape` and `input`", "give each input its own `shape`");
  Graph graph;
  graph.input_shape().assign(message.input_shape().begin(), message.input_shape().end());
  if (message.input_size() > 0) graph.inputs.clear();
  for (const graph::Input& input : message.input()) {
    check_name(input.name());
    graph.inputs.push_back({input.name(), {input.shape().begin(), input.shape().end()}});
  }
  for (const graph::Layer& layer : message.layer()) {
    const std::string name = layer.name().empty() ? std::to_string(graph.layers.size()) : layer.name();
    try {
      graph.layers.push_back(read_layer(layer, name));
    } catch (const Error& mistake) {
      throw mistake.at("layer " + in_quotes(name));
    }
  }
  return graph;
}

std::string graph_text(const Graph& graph) {
  graph::Graph message;
  message.set_format_version(kGraphVersion);
  for (const auto& [name, shape] : graph.inputs) {
    const bool is_only = graph.inputs.size() == 1 && name == kInputName;
    if (!is_only) message.add_input()->set_name(name);
    (is_only ? message.mutable_input_shape() : message.mutable_input()->rbegin()->mutable_shape())
        ->Add(shape.begin(), shape.end());
  }
  for (const Layer& layer : graph.layers) {
    graph::Layer& written = *message.add_layer();
    written.set_name(layer.name);
    for (const std::string& input : layer.inputs) written.add_input(input);
    write_op(layer.op, written);
    for (const auto& [role, name] : layer.tensor_names) (*written.mutable_tensor_name())[kRoleNames.name(role)] = name;
  }
  pb::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  printer.SetUseShortRepeatedPrimitives(true);
  std::string text;
  printer.PrintToString(message, &text);
  return std::string(trim(text));
}

}  // namespace convoy
