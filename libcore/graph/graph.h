#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/named_shape.h"
#include "graph/op.h"

namespace convoy {

constexpr int64_t kMaxLayers = 4096;
constexpr int64_t kMaxLinks = 4 * kMaxLayers;  ///< The most inputs of all layers together.

/// The name of a network's input, if it has only one.
constexpr const char* kInputName = "input";

/// A named op in a Graph. Dense layers and embeddings whose weights have one name share that weight: it is "tied".
struct Layer {
  std::string name;
  Op op;
  std::vector<std::string> inputs;           ///< Names of earlier layers or of inputs. Empty means the layer before.
  std::map<Role, std::string> tensor_names;  ///< Overrides for the default names of the layer's parameters.

  /// The name of a parameter in model files: from `tensor_names`, or else PyTorch's, such as "fc.weight".
  std::string tensor_name(Role role) const;
};

/// The name of the tensor in which PyTorch counts a batch norm's updates: "LAYER.num_batches_tracked".
std::string batch_counter_name(const std::string& layer);

/// A network as plain data. Its output is that of its last layer, and each other layer is read by a later one.
struct Graph {
  /// A shape is empty until fit_graph() takes it from the data. A first layer that names nothing reads the first input,
  /// and a layer's name hides an input's.
  std::vector<NamedShape> inputs{{kInputName, {}}};
  std::vector<Layer> layers;

  /// The shape of the first input.
  Shape& input_shape() { return inputs.front().shape; }
  const Shape& input_shape() const { return inputs.front().shape; }
};

/// Identifies a value in a graph. The inputs come first, and then the output of each layer.
using ValueId = size_t;

/// The resolved inputs of a layer, and its shapes for one sample.
struct Wiring {
  std::vector<ValueId> sources;
  Shape input;  ///< The shape of the first source; empty for a Constant.
  Shape output;
};

/// Checks the graph, infers its shapes, and returns a Wiring for each layer. Throws Error, naming the layer, if a layer
/// does not fit its inputs.
std::vector<Wiring> wire(const Graph& graph);

/// Returns the shape of each value, indexed by ValueId. Throws as wire() does.
std::vector<Shape> infer_shapes(const Graph& graph);

/// The index of the graph's head, which is its last dense layer or convolution, if it has one.
std::optional<size_t> head_of(const Graph& graph);

/// The number of outputs or channels of the head. The graph must have a head.
int64_t& head_width(Graph& graph);

/// Returns `graph` with its inputs, in their order, and if unset its head's width, taken from the data. Inputs go by
/// name, unless both have only one. A dense head for an `output` with pixels is followed by a reshape. Throws Error if
/// the graph is invalid, or has other inputs or another output.
Graph fit_graph(Graph graph, const std::vector<NamedShape>& inputs, const Shape& output);

}  // namespace convoy
