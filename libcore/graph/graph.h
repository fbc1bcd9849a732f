#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graph/op.h"

namespace convoy {

constexpr int64_t kMaxLayers = 4096;
constexpr int64_t kMaxLinks = 4 * kMaxLayers;  ///< the inputs of all layers together

/// What a layer's `inputs` call the network's input, unless an earlier layer has this name.
constexpr const char* kInputName = "input";

struct Layer {
  std::string name;
  Op op;
  std::vector<std::string> inputs;           ///< earlier layers; if empty, the one before it
  std::map<Role, std::string> tensor_names;  ///< those that are not PyTorch's

  /// PyTorch's name is such as "fc.weight".
  std::string tensor_name(Role role) const;
};

/// The name of the count of a batch norm's updates, which PyTorch keeps beside its running statistics.
std::string batch_counter_name(const std::string& layer);

/// A network as plain data. Its output is that of its last layer, and each other layer is read by a later one.
struct Graph {
  Shape input_shape;  ///< empty until it has been taken from the data
  std::vector<Layer> layers;
};

/// A value is the network's input (0) or a layer's output (its place + 1).
using ValueId = size_t;

/// How a layer sits in its graph.
struct Wiring {
  std::vector<ValueId> sources;
  Shape input;  ///< of the first source; empty for a constant
  Shape output;
};

/// One for each layer. Throws Error, naming the layer, if one does not fit.
std::vector<Wiring> wire(const Graph& graph);

/// The shape of each value. Throws as wire() does.
std::vector<Shape> infer_shapes(const Graph& graph);

/// The place of the last dense layer or convolution.
std::optional<size_t> head_of(const Graph& graph);

/// The head's outputs or channels. The graph must have one.
int64_t& head_width(Graph& graph);

/// Fills in what a graph leaves to the data, its input shape and its head's width, and checks the rest.
Graph fit_graph(Graph graph, const Shape& input_shape, int64_t outputs);

}  // namespace convoy
