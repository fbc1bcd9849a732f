#pragma once

#include <string>
#include <vector>

#include "graph/op.h"

namespace convoy {

constexpr int64_t kMaxLayers = 4096;

struct Layer {
  std::string name;
  Op op;
};

/// A network as plain data. Each layer reads the one before it.
struct Graph {
  Shape input_shape;  ///< empty until it has been taken from the data
  std::vector<Layer> layers;
};

/// The input's shape, and then each layer's. Throws Error, naming the layer, if one does not fit.
std::vector<Shape> infer_shapes(const Graph& graph);

/// Fills in what a graph leaves to the data, its input shape and its last dense layer's width, and checks the rest.
Graph fit_graph(Graph graph, const Shape& input_shape, int64_t outputs);

/// A table of the layers with their shapes, parameters and arithmetic, for people.
std::string layer_table(const Graph& graph);

/// Floating-point operations for one sample, in the dense and convolution layers.
int64_t forward_flops(const Graph& graph);

}  // namespace convoy
