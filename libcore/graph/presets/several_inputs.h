#pragma once

#include "base/function_ref.h"
#include "graph/graph.h"

namespace convoy {

/// Builds the preset `text` for samples of any number of `inputs`; nothing if `text` names no preset.
///
/// A perceptron takes all the inputs flattened and joined. Any other preset takes the first input that is not a row,
/// with those of the same extent as further channels. The rest are flattened, and join the features before the head;
/// or, in a preset with outputs for each pixel, they shift the channels of the first layer.
std::optional<Graph> preset_for_inputs(const std::string& text, const std::vector<NamedShape>& inputs);

/// Does that for a preset other than a perceptron, which `build` makes for the shape of the stacked channels. If there
/// are several `inputs`, at least one must not be a row.
Graph stack_inputs(const std::vector<NamedShape>& inputs, FunctionRef<Graph(const Shape&)> build);

/// Joins the inputs `rest` to the row that the graph's head reads.
void mix_before_head(Graph& graph, const std::vector<NamedShape>& rest);

/// Lets the inputs `rest` shift the channels of layer `place`, whose output has the channels and axes of `output`.
void shift_layer(Graph& graph, size_t place, const Shape& output, const std::vector<NamedShape>& rest);

/// Gives the graph the names of `inputs`, and leaves their shapes to fit_graph().
void declare_in_order(Graph& graph, const std::vector<NamedShape>& inputs);

}  // namespace convoy
