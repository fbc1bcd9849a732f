#include "graph/presets/several_inputs.h"

#include <algorithm>

#include "graph/presets/presets.h"

namespace convoy {
namespace {

constexpr int64_t kMixedWidth = 128;

using Layers = std::vector<Layer>;
using Names = std::vector<std::string>;

/// Adds the layers that make one row of `inputs`, and returns its name.
std::string join_as_row(const std::vector<NamedShape>& inputs, Layers& layers) {
  Names rows;
  for (const NamedShape& input : inputs) {
    rows.push_back(input.shape.size() == 1 ? input.name : input.name + ".flatten");
    if (input.shape.size() > 1) layers.push_back({rows.back(), Flatten{}, {input.name}});
  }
  if (rows.size() == 1) return rows[0];
  return layers.emplace_back(Layer{"inputs.row", Concat{}, rows}).name;
}

/// Puts `front` before the preset, whose first layer then reads `source`.
Graph put_before(Layers front, const std::string& source, Graph preset, const std::vector<NamedShape>& inputs) {
  preset.layers[0].inputs = {source};
  preset.layers.insert(preset.layers.begin(), front.begin(), front.end());
  declare_in_order(preset, inputs);
  return preset;
}

/// Puts `more` before layer `place`. That layer reads the last of them, as it read the layer before it.
void insert_before(Graph& graph, size_t place, const Layers& more) {
  graph.layers.insert(graph.layers.begin() + static_cast<ptrdiff_t>(place), more.begin(), more.end());
}

}  // namespace

void declare_in_order(Graph& graph, const std::vector<NamedShape>& inputs) {
  graph.inputs.clear();
  for (const NamedShape& input : inputs) graph.inputs.push_back({input.name, {}});
}

void mix_before_head(Graph& graph, const std::vector<NamedShape>& rest) {
  const size_t head = head_of(graph).value();
  Layers more;
  const std::string row = join_as_row(rest, more);
  more.insert(more.end(), {{"mix.concat", Concat{}, {graph.layers[head - 1].name, row}},
                           {"mix", Dense{kMixedWidth}},
                           {"mix.relu", Activation{}}});
  insert_before(graph, head, more);
}

void shift_layer(Graph& graph, size_t place, const Shape& output, const std::vector<NamedShape>& rest) {
  Shape shift(output.size(), 1);
  shift[0] = output[0];
  Layers more;
  const std::string row = join_as_row(rest, more);
  more.insert(more.end(), {{"mix", Dense{shift[0]}, {row}},
                           {"mix.reshape", Reshape{.shape = shift}},
                           {"mix.add", Add{}, {graph.layers[place].name, "mix.reshape"}}});
  insert_before(graph, place + 1, more);
}

Graph stack_inputs(const std::vector<NamedShape>& inputs, FunctionRef<Graph(const Shape&)> build) {
  if (inputs.size() == 1) return build(inputs[0].shape);
  Shape shape = std::ranges::find_if(inputs, [](const NamedShape& input) { return input.shape.size() > 1; })->shape;
  shape[0] = 0;
  Names stacked;
  std::vector<NamedShape> rest;
  for (const NamedShape& input : inputs) {
    if (!std::equal(shape.begin() + 1, shape.end(), input.shape.begin() + 1, input.shape.end())) {
      rest.push_back(input);
      continue;
    }
    stacked.push_back(input.name);
    shape[0] += input.shape[0];
  }
  Graph preset = build(shape);
  const bool has_pixels = !is_any<Dense>(preset.layers.back().op);
  if (!rest.empty())
    has_pixels ? shift_layer(preset, 0, output_shape(preset.layers[0].op, shape), rest) : mix_before_head(preset, rest);
  Layers front;
  if (stacked.size() > 1) front.push_back({"inputs.channels", Concat{}, stacked});
  return put_before(front, stacked.size() > 1 ? front[0].name : stacked[0], std::move(preset), inputs);
}

std::optional<Graph> preset_for_inputs(const std::string& text, const std::vector<NamedShape>& inputs) {
  if (inputs.size() == 1) return preset_graph(text, inputs[0].shape);
  // Only a perceptron is sure to take a row.
  const bool is_perceptron = text == "linear" || text == "mlp" || text.starts_with("mlp:");
  const auto widest = std::ranges::max_element(inputs, {}, [](const NamedShape& input) { return input.shape.size(); });
  std::optional<Graph> preset = preset_graph(text, is_perceptron ? Shape{1} : widest->shape);
  if (!preset) return std::nullopt;
  if (!is_perceptron && widest->shape.size() > 1)
    return stack_inputs(inputs, [&](const Shape& shape) { return preset_graph(text, shape).value(); });
  Layers front;
  const std::string row = join_as_row(inputs, front);
  return put_before(front, row, std::move(*preset), inputs);
}

}  // namespace convoy
