#include "onnx/import/classifier_outputs.h"

#include <algorithm>
#include <initializer_list>
#include <map>
#include <string_view>

namespace convoy::onnx_import {
namespace {

using OpNames = std::initializer_list<std::string_view>;

const onnx::Attribute* find_attribute(const onnx::Node& node, std::string_view prefix) {
  const auto found = std::ranges::find_if(
      node.attribute(), [&](const onnx::Attribute& attribute) { return attribute.name().starts_with(prefix); });
  return found == node.attribute().end() ? nullptr : &*found;
}

/// Walks a graph backwards from its outputs.
class OutputTracer {
 public:
  explicit OutputTracer(const onnx::Graph& graph) : graph_(graph) {
    for (const onnx::Node& node : graph.node()) {
      // A node that reads a later one is left for the conversion to refuse, so every walk ends.
      for (const std::string& input : node.input()) makers_.emplace(input, nullptr);
      if (std::ranges::find_first_of(node.input(), node.output()) != node.input().end()) continue;
      for (const std::string& output : node.output()) makers_.emplace(output, &node);
    }
  }

  /// The node that computes `value`, if it has one of `ops` and at least this many inputs.
  const onnx::Node* maker(const std::string& value, OpNames ops, int inputs = 1) const {
    const auto found = makers_.find(value);
    const onnx::Node* node = found == makers_.end() ? nullptr : found->second;
    const bool fits = node != nullptr && std::ranges::count(ops, node->op_type()) > 0 && node->input_size() >= inputs;
    return fits ? node : nullptr;
  }

  std::string before(std::string value, OpNames ops) const {
    while (const onnx::Node* node = maker(value, ops)) value = node->input(0);
    return value;
  }

  /// The scores before they were put in a map, or divided by their sum.
  std::string plain_scores(const std::string& output) const {
    std::string value = before(output, {"Identity", "Cast", "ZipMap"});
    if (const onnx::Node* node = maker(value, {"Normalizer"})) {
      const onnx::Attribute* norm = find_attribute(*node, "norm");
      if (norm != nullptr && norm->s() == "L1") return node->input(0);
    }
    const onnx::Node* quotient = maker(value, {"Div"}, 2);
    const onnx::Node* sum = quotient != nullptr ? maker(quotient->input(1), {"ReduceSum"}) : nullptr;
    return sum != nullptr && before(sum->input(0), {"Abs"}) == quotient->input(0) ? quotient->input(0) : value;
  }

  /// Null unless `value` is a constant.
  const onnx::Tensor* tensor(const std::string& value) const {
    const auto stored =
        std::ranges::find(graph_.initializer(), value, [](const onnx::Tensor& each) { return each.name(); });
    if (stored != graph_.initializer().end()) return &*stored;
    const onnx::Node* node = maker(value, {"Constant"}, 0);
    const onnx::Attribute* given = node != nullptr ? find_attribute(*node, "value") : nullptr;
    return given != nullptr && given->has_t() ? &given->t() : nullptr;
  }

 private:
  const onnx::Graph& graph_;
  std::map<std::string_view, const onnx::Node*> makers_;
};

}  // namespace

std::optional<ClassifierOutputs> find_classifier_outputs(const onnx::Graph& graph) {
  const OutputTracer tracer(graph);
  const OpNames rewrapping{"Identity", "Cast", "Reshape", "Flatten", "Squeeze"};
  std::string label = tracer.before(graph.output(0).name(), rewrapping);
  if (const onnx::Node* map = tracer.maker(label, {"ZipMap"}))
    return ClassifierOutputs{tracer.plain_scores(label), nullptr, find_attribute(*map, "classlabels_")};
  if (const onnx::Node* linear = tracer.maker(label, {"LinearClassifier"})) {
    if (linear->output_size() != 2) return std::nullopt;
    return ClassifierOutputs{linear->output(1), nullptr, find_attribute(*linear, "classlabels_")};
  }

  ClassifierOutputs found;
  if (const onnx::Node* lookup = tracer.maker(label, {"ArrayFeatureExtractor", "Gather"}, 2)) {
    found.class_tensor = tracer.tensor(lookup->input(0));
    if (found.class_tensor == nullptr) return std::nullopt;
    label = tracer.before(lookup->input(1), rewrapping);
  }
  const onnx::Node* best = tracer.maker(label, {"ArgMax"});
  const onnx::Attribute* axis = best != nullptr ? find_attribute(*best, "axis") : nullptr;
  if (axis == nullptr || (axis->i() != 1 && axis->i() != -1)) return std::nullopt;
  found.scores = tracer.plain_scores(best->input(0));
  // The best class may be taken from the logits. The second output then says how those become probabilities.
  if (graph.output_size() > 1) {
    const std::string second = tracer.plain_scores(graph.output(1).name());
    if (tracer.before(second, {"Sigmoid", "Softmax"}) == found.scores) found.scores = second;
  }
  return found;
}

}  // namespace convoy::onnx_import
