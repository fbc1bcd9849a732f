#include "onnx_mutation.h"

#include <array>
#include <cstring>
#include <limits>
#include <random>

#include "onnx.pb.h"
#include "onnx/import/onnx_network.h"

namespace convoy::fuzz {
namespace {

using google::protobuf::Message;
using Field = google::protobuf::FieldDescriptor;

class OnnxMutator {
 public:
  OnnxMutator(onnx::Model& model, unsigned seed) : model_(model), random_(seed) { collect(model); }

  void mutate() {
    onnx::Graph& graph = *model_.mutable_graph();
    if (below(8) == 0 && graph.output_size() > 0 && graph.node_size() > 0) return append_node(graph);
    if (places_.empty()) return;
    const auto [message, field] = pick(places_);
    if (field->is_repeated()) return change_list(*message, field);
    const google::protobuf::Reflection& fields = *message->GetReflection();
    if (below(16) == 0) return fields.ClearField(message, field);
    switch (field->cpp_type()) {
      case Field::CPPTYPE_INT64: return fields.SetInt64(message, field, integer());
      case Field::CPPTYPE_INT32: return fields.SetInt32(message, field, static_cast<int32_t>(below(18)));
      case Field::CPPTYPE_FLOAT: return fields.SetFloat(message, field, number());
      case Field::CPPTYPE_STRING: return fields.SetString(message, field, text(*message, field));
      default: return;
    }
  }

 private:
  void collect(Message& message) {
    const google::protobuf::Reflection& fields = *message.GetReflection();
    std::vector<const Field*> present;
    fields.ListFields(message, &present);
    for (const Field* field : present) {
      places_.emplace_back(&message, field);
      if (field->name() == "name" || field->name() == "output") {
        if (field->type() == Field::TYPE_STRING)
          names_.push_back(field->is_repeated() ? fields.GetRepeatedString(message, field, 0)
                                                : fields.GetString(message, field));
      }
      if (field->cpp_type() != Field::CPPTYPE_MESSAGE) continue;
      if (!field->is_repeated()) collect(*fields.MutableMessage(&message, field));
      for (int i = 0; field->is_repeated() && i < fields.FieldSize(message, field); ++i)
        collect(*fields.MutableRepeatedMessage(&message, field, i));
    }
  }

  /// A copy of some node, perhaps as another op, which reads the graph's output and takes its place.
  void append_node(onnx::Graph& graph) {
    onnx::Node node = graph.node(static_cast<int>(below(graph.node_size())));
    if (below(2) == 0) node.set_op_type(pick(ops()));
    *(node.input_size() > 0 ? node.mutable_input(0) : node.add_input()) = graph.output(0).name();
    node.clear_output();
    node.add_output("n" + std::to_string(graph.node_size()));
    graph.mutable_output(0)->set_name(node.output(0));
    *graph.add_node() = std::move(node);
  }

  void change_list(Message& message, const Field* field) {
    const google::protobuf::Reflection& fields = *message.GetReflection();
    const int size = fields.FieldSize(message, field);
    const auto at = static_cast<int>(below(size));
    const size_t way = below(6);
    if (way == 0) return fields.RemoveLast(&message, field);
    if (way == 1) return fields.SwapElements(&message, field, at, size - 1);
    if (field->cpp_type() == Field::CPPTYPE_INT64)
      return way == 2 ? fields.AddInt64(&message, field, integer())
                      : fields.SetRepeatedInt64(&message, field, at, integer());
    if (field->cpp_type() == Field::CPPTYPE_STRING)
      return way == 2 ? fields.AddString(&message, field, pick(names_))
                      : fields.SetRepeatedString(&message, field, at, pick(names_));
    if (field->cpp_type() == Field::CPPTYPE_FLOAT) return fields.SetRepeatedFloat(&message, field, at, number());
    if (field->cpp_type() == Field::CPPTYPE_MESSAGE && way == 2)
      fields.AddMessage(&message, field)->CopyFrom(fields.GetRepeatedMessage(message, field, at));
  }

  std::string text(const Message& message, const Field* field) {
    if (field->name() == "op_type") return pick(ops());
    std::string content = message.GetReflection()->GetString(message, field);
    if (field->name() != "raw_data" || content.size() < sizeof(int64_t)) return pick(names_);
    const int64_t value = integer();
    std::memcpy(&content[sizeof(value) * below(content.size() / sizeof(value))], &value, sizeof(value));
    return content;
  }

  int64_t integer() {
    if (below(4) > 0) return static_cast<int64_t>(below(14)) - 4;
    const int64_t large = below(4) == 0 ? std::numeric_limits<int64_t>::max()
                                        : (int64_t{1} << below(63)) - static_cast<int64_t>(below(2));
    return below(4) == 0 ? -large - 1 : large;
  }

  float number() {
    using Limits = std::numeric_limits<float>;
    return pick(
        std::array{0.0F, -1.0F, 0.5F, 1.0F, 2.0F, 1e30F, -Limits::infinity(), Limits::infinity(), Limits::quiet_NaN()});
  }

  static const std::vector<std::string>& ops() {
    static const std::vector<std::string> kOps = importable_onnx_ops();
    return kOps;
  }

  size_t below(size_t end) { return random_() % end; }

  template <typename Items>
  typename Items::value_type pick(const Items& items) {
    return items[below(items.size())];
  }

  onnx::Model& model_;
  std::mt19937 random_;
  std::vector<std::pair<Message*, const Field*>> places_;
  std::vector<std::string> names_{"",       "axis",          "axes",      "pads",           "strides",      "dilations",
                                  "group",  "perm",          "ceil_mode", "output_padding", "output_shape", "scales",
                                  "linear", "align_corners", "SAME_UPPER"};
};

}  // namespace

std::optional<std::string> mutated_onnx(std::string_view model, unsigned seed) {
  onnx::Model message;
  if (!message.ParseFromArray(model.data(), static_cast<int>(model.size()))) return std::nullopt;
  OnnxMutator(message, seed).mutate();
  return message.SerializeAsString();
}

}  // namespace convoy::fuzz
