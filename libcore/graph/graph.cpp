#include "graph/graph.h"

#include <fmt/core.h>

#include <set>

#include "base/error.h"
#include "base/text.h"

namespace convoy {

std::vector<Shape> infer_shapes(const Graph& graph) {
  if (graph.layers.empty() || std::ssize(graph.layers) > kMaxLayers) {
    throw Error(fmt::format("it has {}, and a model needs from 1 to {}", count_text(std::ssize(graph.layers), "layer"),
                            count_text(kMaxLayers)),
                "write each as in `layer { dense { outputs: 64 } }`; see convoy-models(7)");
  }
  if ((graph.input_shape.size() != 1 && graph.input_shape.size() != 3) || element_count(graph.input_shape) == 0) {
    throw Error(fmt::format("its input shape {} is neither a row nor an image", shape_text(graph.input_shape)));
  }
  std::vector<Shape> shapes{graph.input_shape};
  std::set<std::string> names;
  for (const Layer& layer : graph.layers) {
    try {
      if (!names.insert(layer.name).second) throw Error("an earlier layer has the same name", "rename one of them");
      const Shape output = output_shape(layer.op, shapes.back());
      element_count(output);
      multiply_adds(layer.op, shapes.back());
      shapes.push_back(output);
    } catch (const Error& error) {
      throw error.at(fmt::format("layer {} ({})", in_quotes(layer.name), describe(layer.op)));
    }
  }
  return shapes;
}

Graph fit_graph(Graph graph, const Shape& input_shape, int64_t outputs) {
  if (!graph.input_shape.empty() && graph.input_shape != input_shape) {
    throw Error(fmt::format("it takes samples of shape {}, but the data has {}", shape_text(graph.input_shape),
                            shape_text(input_shape)),
                "use data of that shape, or another model");
  }
  graph.input_shape = input_shape;
  for (size_t i = graph.layers.size(); i-- > 0;) {
    auto* head = std::get_if<Dense>(&graph.layers[i].op);
    if (head == nullptr) continue;
    if (head->outputs == 0) head->outputs = outputs;
    break;
  }
  const Shape output = infer_shapes(graph).back();
  if (output != Shape{outputs}) {
    throw Error(fmt::format("its output has the shape {}, but the data needs [{}]", shape_text(output), outputs),
                "end it with `layer { dense {} }`, which takes its width from the data");
  }
  return graph;
}

std::string layer_table(const Graph& graph) {
  const std::vector<Shape> shapes = infer_shapes(graph);
  std::vector<std::vector<std::string>> rows{{"layer", "op", "output", "parameters", "FLOPs"},
                                             {"", "input", shape_text(shapes[0])}};
  const auto cell = [](int64_t count) { return count > 0 ? count_text(count) : ""; };
  int64_t total = 0;
  for (size_t i = 0; i < graph.layers.size(); ++i) {
    const Layer& layer = graph.layers[i];
    int64_t parameters = 0;
    for (const ParameterSpec& spec : parameters_of(layer.op, shapes[i])) parameters += element_count(spec.shape);
    total += parameters;
    rows.push_back({layer.name, describe(layer.op), shape_text(shapes[i + 1]), cell(parameters),
                    cell(2 * multiply_adds(layer.op, shapes[i]))});
  }
  rows.push_back({"total", "", "", cell(total), cell(forward_flops(graph))});
  return table_text(rows, "lllr");
}

int64_t forward_flops(const Graph& graph) {
  const std::vector<Shape> shapes = infer_shapes(graph);
  int64_t flops = 0;
  for (size_t i = 0; i < graph.layers.size(); ++i) flops += 2 * multiply_adds(graph.layers[i].op, shapes[i]);
  return flops;
}

}  // namespace convoy
