#include "onnx/import/draft_graph.h"

#include <fmt/format.h>

#include "base/text.h"

namespace convoy::onnx_import {

DraftGraph::DraftGraph(const std::vector<NamedShape>& inputs) : inputs_(inputs) {
  for (const NamedShape& input : inputs) layers_.push_back({.op = Flatten{}, .output = input.shape});
}

ValueId DraftGraph::before_moves(ValueId value) const {
  while (!is_input(value) && is_any<Flatten, Reshape, Transpose>(layers_[value].op)) value = layers_[value].sources[0];
  return value;
}

ValueId DraftGraph::add(Op op, std::vector<ValueId> sources, std::map<Role, Array> tensors) {
  // The limit is loose, because many of a draft's layers are later folded into others.
  if (std::ssize(layers_) > 8 * kMaxLayers)
    throw OverLimit(fmt::format("it has far more layers than the {} that a model may have", count_text(kMaxLayers)));
  DraftLayer layer{std::move(op), std::move(sources), std::move(tensors)};
  const Shape input = layer.sources.empty() ? Shape() : layers_[layer.sources[0]].output;
  layer.output = layer.sources.size() < 2 ? output_shape(layer.op, input) : input;
  for (size_t i = 1; i < layer.sources.size(); ++i)
    layer.output = output_shape(layer.op, layer.output, layers_[layer.sources[i]].output);
  if (layer.output.size() > kMaxAxes) throw Error(fmt::format("a sample would have over {} axes", kMaxAxes));
  element_count(layer.output);
  for (const ParameterSpec& spec : parameters_of(layer.op, input)) {
    const Array& tensor = layer.tensors.at(spec.role);
    if (tensor.size() == element_count(spec.shape)) continue;
    throw Error(fmt::format("its {} has the shape {}, but an input of {} needs {}", kRoleNames.name(spec.role),
                            shape_text(tensor.shape), shape_text(input), shape_text(spec.shape)));
  }
  layer.follows_weights = width_of(layer.op) != nullptr || layer.as<Embedding>() != nullptr;
  for (const ValueId source : layer.sources) layer.follows_weights |= layers_[source].follows_weights;
  layers_.push_back(std::move(layer));
  return layers_.size() - 1;
}

ValueId DraftGraph::add_stub(const Stub& stub, ValueId source) {
  const ValueId value = add(Activation{}, {source});
  layers_[value].stub = stub;
  return value;
}

ValueId DraftGraph::move(const Op& op, ValueId source) {
  const std::pair key(source, describe(op) + shape_text(output_shape(op, layers_[source].output)));
  if (!moves_.contains(key)) moves_.emplace(key, add(op, {source}));
  return moves_.at(key);
}

ValueId DraftGraph::reshape(ValueId source, const Shape& shape) {
  if (layers_[source].output == shape) return source;
  if (shape.size() == 1) return move(Flatten{}, source);
  // The channels are left open, so that a head before this layer can change its width.
  Reshape op{.shape = shape};
  op.shape[0] = -1;
  return move(op, source);
}

std::vector<int> DraftGraph::reader_counts(const std::vector<ValueId>& results) const {
  std::vector<int> counts(layers_.size());
  for (const ValueId result : results) ++counts[result];
  for (ValueId value = layers_.size(); value-- > 0;) {
    if (counts[value] == 0) continue;
    for (const ValueId source : layers_[value].sources) ++counts[source];
  }
  return counts;
}

}  // namespace convoy::onnx_import
