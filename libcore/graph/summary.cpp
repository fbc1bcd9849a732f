#include "graph/summary.h"

#include <fmt/format.h>

#include <set>

#include "base/text.h"

namespace convoy {
namespace {

constexpr size_t kMostInputsShown = 3;

std::string op_cell(const Layer& layer, const Wiring& wiring, ValueId previous) {
  std::string text = describe(layer.op);
  if (layer.inputs.empty() || wiring.sources == std::vector{previous}) return text;
  if (layer.inputs.size() > kMostInputsShown) return fmt::format("{} of {} layers", text, layer.inputs.size());
  return fmt::format("{} of {}", text, list_text(layer.inputs));
}

}  // namespace

std::string layer_table(const Graph& graph) {
  const std::vector<Wiring> wirings = wire(graph);
  std::vector<std::vector<std::string>> rows{{"layer", "op", "output", "parameters", "FLOPs"}};
  for (const auto& [name, shape] : graph.inputs)
    rows.push_back({name == kInputName ? "" : name, "input", shape_text(shape)});
  const auto cell = [](int64_t count) { return count > 0 ? count_text(count) : ""; };
  int64_t total = 0;
  std::set<std::string> counted;
  for (size_t i = 0; i < graph.layers.size(); ++i) {
    const Layer& layer = graph.layers[i];
    int64_t parameters = 0;
    for (const ParameterSpec& spec : parameters_of(layer.op, wirings[i].input))
      parameters += spec.trained && counted.insert(layer.tensor_name(spec.role)).second ? element_count(spec.shape) : 0;
    total += parameters;
    rows.push_back({layer.name, op_cell(layer, wirings[i], graph.inputs.size() + i - 1), shape_text(wirings[i].output),
                    cell(parameters), cell(2 * multiply_adds(layer.op, wirings[i].input))});
  }
  rows.push_back({"total", "", "", cell(total), cell(forward_flops(graph))});
  return table_text(rows, "lllr");
}

int64_t forward_flops(const Graph& graph) {
  const std::vector<Wiring> wirings = wire(graph);
  int64_t flops = 0;
  for (size_t i = 0; i < graph.layers.size(); ++i) flops += 2 * multiply_adds(graph.layers[i].op, wirings[i].input);
  return flops;
}

}  // namespace convoy
