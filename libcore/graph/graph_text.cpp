#include "graph/graph_text.h"

#include <fmt/core.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>

#include "base/error.h"
#include "base/text.h"
#include "graph.pb.h"

namespace convoy {
namespace {

namespace pb = google::protobuf;
using Numbers = pb::RepeatedField<int64_t>;

constexpr int kGraphVersion = 1;
constexpr const char* kGraphHint = "convoy-models(7) lists the layers and their settings";

class FirstError final : public pb::io::ErrorCollector {
 public:
  void AddError(int line, int column, const std::string& message) override {
    if (text.empty()) text = fmt::format("line {}, column {}: {}", line + 1, column + 1, message);
  }

  std::string text;
};

Window::Pair read_pair(const Numbers& numbers, const char* field, std::optional<Window::Pair> fallback) {
  if (numbers.empty() && fallback) return *fallback;
  if (numbers.empty() || numbers.size() > 2)
    throw Error(fmt::format("its {} must be one number, or [height, width]", field), kGraphHint);
  return {numbers[0], numbers[numbers.size() - 1]};
}

template <typename Message>
Window read_window(const Message& message, bool stride_is_kernel) {
  Window window{.kernel = read_pair(message.kernel(), "kernel", std::nullopt)};
  window.stride = read_pair(message.stride(), "stride", stride_is_kernel ? window.kernel : window.stride);
  window.padding = read_pair(message.padding(), "padding", window.padding);
  return window;
}

Op read_op(const graph::Layer& layer) {
  switch (layer.op_case()) {
    case graph::Layer::kDense:
      if (layer.dense().has_outputs() && layer.dense().outputs() < 1) throw Error("it needs 1 or more outputs");
      return Dense{layer.dense().outputs(), !layer.dense().has_bias() || layer.dense().bias()};
    case graph::Layer::kConv:
      return Conv{layer.conv().channels(), read_window(layer.conv(), false),
                  !layer.conv().has_bias() || layer.conv().bias()};
    case graph::Layer::kMaxPool: return MaxPool{.window = read_window(layer.max_pool(), true)};
    case graph::Layer::kAvgPool: return AvgPool{.window = read_window(layer.avg_pool(), true)};
    case graph::Layer::kFlatten: return Flatten{};
    case graph::Layer::kDropout:
      return layer.dropout().has_rate() ? Dropout{.rate = layer.dropout().rate()} : Dropout{};
    case graph::Layer::OP_NOT_SET: throw Error("it has no op", kGraphHint);
    default:  // an activation's field has the activation's name
      return Activation{
          .kind =
              kActivationNames.find(graph::Layer::descriptor()->FindFieldByNumber(layer.op_case())->name()).value()};
  }
}

template <typename Message>
void write_window(const Window& window, Message& message) {
  message.mutable_kernel()->Add(window.kernel.begin(), window.kernel.end());
  message.mutable_stride()->Add(window.stride.begin(), window.stride.end());
  message.mutable_padding()->Add(window.padding.begin(), window.padding.end());
}

struct OpWriter {
  graph::Layer& layer;

  void operator()(const Dense& op) const {
    layer.mutable_dense()->set_bias(op.bias);
    if (op.outputs > 0) layer.mutable_dense()->set_outputs(op.outputs);
  }
  void operator()(const Conv& op) const {
    layer.mutable_conv()->set_channels(op.channels);
    layer.mutable_conv()->set_bias(op.bias);
    write_window(op.window, *layer.mutable_conv());
  }
  void operator()(const MaxPool& op) const { write_window(op.window, *layer.mutable_max_pool()); }
  void operator()(const AvgPool& op) const { write_window(op.window, *layer.mutable_avg_pool()); }
  void operator()(const Flatten& /*op*/) const { layer.mutable_flatten(); }
  void operator()(const Dropout& op) const { layer.mutable_dropout()->set_rate(op.rate); }
  void operator()(const Activation& op) const {
    graph::Layer::GetReflection()->MutableMessage(&layer, graph::Layer::descriptor()->FindFieldByName(op.describe()));
  }
  void operator()(const Loss& /*op*/) const { ensure(false, "a loss is not a layer"); }
};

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

  Graph graph{.input_shape = {message.input_shape().begin(), message.input_shape().end()}};
  for (const graph::Layer& layer : message.layer()) {
    const std::string name = layer.name().empty() ? std::to_string(graph.layers.size()) : layer.name();
    try {
      if (printable(name) != name) throw Error("its name must be printable UTF-8");
      graph.layers.push_back({name, read_op(layer)});
    } catch (const Error& mistake) {
      throw mistake.at("layer " + in_quotes(name));
    }
  }
  return graph;
}

std::string graph_text(const Graph& graph) {
  graph::Graph message;
  message.set_format_version(kGraphVersion);
  message.mutable_input_shape()->Add(graph.input_shape.begin(), graph.input_shape.end());
  for (const Layer& layer : graph.layers) {
    graph::Layer& written = *message.add_layer();
    written.set_name(layer.name);
    std::visit(OpWriter{written}, layer.op);
  }
  pb::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  printer.SetUseShortRepeatedPrimitives(true);
  std::string text;
  printer.PrintToString(message, &text);
  return std::string(trim(text));
}

}  // namespace convoy
