#include "graph/graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "graph/connections.h"

namespace convoy {
namespace {

void check_sample_shape(const Shape& shape, const char* whose) {
  if (!shape.empty() && shape.size() <= kMaxAxes && element_count(shape) > 0) return;
  throw Error(fmt::format("its {} has the shape {}, and a sample needs from 1 to {} axes, none of them empty", whose,
                          shape_text(shape), kMaxAxes));
}

/// Follows a graph layer by layer.
class Wirer {
 public:
  explicit Wirer(const Shape& input_shape) : shapes_{input_shape} {}

  Wiring add(const Layer& layer, const std::vector<ValueId>& sources) {
    Wiring wiring{.sources = sources};
    if (!wiring.sources.empty()) wiring.input = shapes_[wiring.sources[0]];
    wiring.output = wiring.sources.size() < 2 ? output_shape(layer.op, wiring.input) : wiring.input;
    for (size_t i = 1; i < wiring.sources.size(); ++i) {
      wiring.output = output_shape(layer.op, wiring.output, shapes_[wiring.sources[i]]);
      element_count(wiring.output);
    }
    check_sample_shape(wiring.output, "output");
    multiply_adds(layer.op, wiring.input);

    claim_tensor_names(layer, wiring.input);
    shapes_.push_back(wiring.output);
    return wiring;
  }

 private:
  void claim_tensor_names(const Layer& layer, const Shape& input) {
    std::vector<std::string> names;
    for (const ParameterSpec& spec : parameters_of(layer.op, input)) names.push_back(layer.tensor_name(spec.role));
    for (const auto& [role, name] : layer.tensor_names) {
      if (std::ranges::count(names, name) == 0)
        throw Error(fmt::format("it has no {} to call {}", kRoleNames.name(role), in_quotes(name)),
                    "remove that tensor_name");
    }
    if (std::holds_alternative<BatchNorm>(layer.op)) names.push_back(batch_counter_name(layer.name));
    for (const std::string& name : names) {
      if (!tensors_.insert(name).second) throw Error(fmt::format("the tensor name {} is taken", in_quotes(name)));
    }
  }

  std::vector<Shape> shapes_;
  std::set<std::string> tensors_{"__metadata__"};  // which safetensors reserves
};

}  // namespace

std::string Layer::tensor_name(Role role) const {
  const auto own = tensor_names.find(role);
  return own == tensor_names.end() ? fmt::format("{}.{}", name, kRoleNames.name(role)) : own->second;
}

std::string batch_counter_name(const std::string& layer) { return layer + ".num_batches_tracked"; }

std::vector<Wiring> wire(const Graph& graph) {
  const std::vector<std::vector<ValueId>> connections = connections_of(graph);
  check_sample_shape(graph.input_shape, "input");
  Wirer wirer(graph.input_shape);
  std::vector<Wiring> wirings;
  for (const Layer& layer : graph.layers) {
    try {
      wirings.push_back(wirer.add(layer, connections[wirings.size()]));
    } catch (const Error& error) {
      throw at_layer(error, layer);
    }
  }
  return wirings;
}

std::vector<Shape> infer_shapes(const Graph& graph) {
  std::vector<Shape> shapes{graph.input_shape};
  for (Wiring& wiring : wire(graph)) shapes.push_back(std::move(wiring.output));
  return shapes;
}

std::optional<size_t> head_of(const Graph& graph) {
  for (size_t i = graph.layers.size(); i-- > 0;) {
    if (width_of(graph.layers[i].op) != nullptr) return i;
  }
  return std::nullopt;
}

int64_t& head_width(Graph& graph) { return *width_of(graph.layers[head_of(graph).value()].op); }

Graph fit_graph(Graph graph, const Shape& input_shape, int64_t outputs) {
  if (!graph.input_shape.empty() && graph.input_shape != input_shape) {
    throw Error(fmt::format("it takes samples of shape {}, but the data has {}", shape_text(graph.input_shape),
                            shape_text(input_shape)),
                "use data of that shape, or another model");
  }
  graph.input_shape = input_shape;
  if (head_of(graph) && head_width(graph) == 0) head_width(graph) = outputs;
  const Shape output = infer_shapes(graph).back();
  if (output != Shape{outputs}) {
    throw Error(fmt::format("its output has the shape {}, but the data needs [{}]", shape_text(output), outputs),
                "end it with `layer { dense {} }`, which takes its width from the data");
  }
  return graph;
}

}  // namespace convoy
