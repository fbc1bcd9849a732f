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
  explicit Wirer(const Graph& graph) {
    for (const NamedShape& input : graph.inputs) {
      check_sample_shape(input.shape, "input");
      shapes_.push_back(input.shape);
    }
  }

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
    if (is_any<Dense, Embedding>(layer.op) && ties_weight(names, parameters_of(layer.op, input)[0].shape)) return;
    for (const std::string& name : names) {
      if (!tensors_.insert(name).second) throw Error(fmt::format("the tensor name {} is taken", in_quotes(name)));
    }
  }

  /// Whether an earlier layer has the weight that `names` begins with.
  bool ties_weight(const std::vector<std::string>& names, const Shape& shape) {
    const auto [earlier, is_new] = tiable_.try_emplace(names[0], names, shape);
    if (is_new) return false;
    if (earlier->second.second != shape) {
      throw Error(fmt::format("it shares the weight {} of shape {}, but needs the shape {}", in_quotes(names[0]),
                              shape_text(earlier->second.second), shape_text(shape)));
    }
    if (earlier->second.first == names) return true;
    throw Error(fmt::format("it shares the weight {}, but not the bias that goes with it", in_quotes(names[0])),
                "give the biases one tensor_name too, or give both layers `bias: false`");
  }

  std::vector<Shape> shapes_;
  std::map<std::string, std::pair<std::vector<std::string>, Shape>> tiable_;  // a layer's names, by its weight's
  std::set<std::string> tensors_{"__metadata__"};                             // which safetensors reserves
};

void take_inputs(Graph& graph, std::vector<NamedShape> inputs) {
  if (graph.inputs.size() == 1 && inputs.size() == 1) inputs[0].name = graph.inputs[0].name;
  for (const auto& [name, shape] : graph.inputs) {
    const auto given = std::ranges::find(inputs, name, &NamedShape::name);
    if (given == inputs.end()) {
      std::vector<std::string> names(inputs.size());
      std::ranges::transform(inputs, names.begin(), &NamedShape::name);
      throw Error(fmt::format("it reads the input {}, but the data has {}", in_quotes(name), list_text(names)),
                  R"(read the data's inputs by their names, as in `input: "image"`, or shard the one that is absent)");
    }
    if (shape.empty() || shape == given->shape) continue;
    throw Error(
        fmt::format("it takes {} of shape {}, but the data has {}", inputs.size() > 1 ? in_quotes(name) : "samples",
                    shape_text(shape), shape_text(given->shape)),
        "use data of that shape, or another model");
  }
  if (Layer& first = graph.layers.at(0); first.inputs.empty() && input_count(first.op) == 1 && inputs.size() > 1)
    first.inputs = {graph.inputs[0].name};
  graph.inputs = std::move(inputs);
}

}  // namespace

std::string Layer::tensor_name(Role role) const {
  const auto own = tensor_names.find(role);
  return own == tensor_names.end() ? fmt::format("{}.{}", name, kRoleNames.name(role)) : own->second;
}

std::string batch_counter_name(const std::string& layer) { return layer + ".num_batches_tracked"; }

std::vector<Wiring> wire(const Graph& graph) {
  const std::vector<std::vector<ValueId>> connections = connections_of(graph);
  Wirer wirer(graph);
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
  std::vector<Shape> shapes;
  for (const NamedShape& input : graph.inputs) shapes.push_back(input.shape);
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

Graph fit_graph(Graph graph, const std::vector<NamedShape>& inputs, const Shape& output) {
  take_inputs(graph, inputs);
  if (const std::optional<size_t> head = head_of(graph); head && head_width(graph) == 0) {
    head_width(graph) = output[0];
    const bool gives_pixels_as_row = output.size() > 1 && std::holds_alternative<Dense>(graph.layers[*head].op) &&
                                     wire(graph)[*head].output.size() == 1;
    if (gives_pixels_as_row) head_width(graph) = element_count(output);
    if (gives_pixels_as_row) graph.layers.push_back({"unflatten", Reshape{.shape = output}});
  }
  const std::vector<Wiring> wirings = wire(graph);
  for (size_t i = 0; i < wirings.size(); ++i) {
    if (auto* positions = std::get_if<Positions>(&graph.layers[i].op))
      positions->count = positions->rows_for(wirings[i].input);
  }
  if (const Shape& found = wirings.back().output; found != output) {
    throw Error(
        fmt::format("its output has the shape {}, but the data needs {}", shape_text(found), shape_text(output)),
        output.size() == 1 ? "end it with `layer { dense {} }`, which takes its width from the data"
                           : "targets for each pixel need a network that keeps the input's size, such as unet");
  }
  return graph;
}

}  // namespace convoy
