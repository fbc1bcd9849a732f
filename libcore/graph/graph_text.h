#pragma once

#include <string>

#include "graph/graph.h"

// Graphs in protobuf's text format, with the schema formats/graph.proto.

namespace convoy {

/// Throws Error with the line and column of a mistake.
Graph parse_graph(const std::string& text);

/// Returns the graph as one line of text. Equal graphs give equal text.
std::string graph_text(const Graph& graph);

}  // namespace convoy
