#pragma once

#include "plan/program.h"

// Rewrites a Graph into the simpler form that lower() turns into kernel calls.

namespace convoy {

/// An op in the form that kernels take: a window has the form Plane, and a Join has exactly two sources.
struct Node {
  std::string layer;
  Op op;
  std::vector<ValueId> sources;
  Shape input;
  Shape other;
  std::map<Role, std::string> tensor_names;  ///< of the op's parameters
};

/// A graph after rewriting, with its loss as the last node. Values are numbered as in a Graph.
struct Network {
  std::vector<NamedShape> inputs;
  std::vector<Node> nodes;

  bool is_input(ValueId value) const { return value < inputs.size(); }
  ValueId value_of(size_t node) const { return inputs.size() + node; }
  size_t node_of(ValueId value) const { return value - inputs.size(); }

  /// The nodes that read the weight of this one, in order. There are several if it is tied.
  std::vector<size_t> sharers_of(size_t node) const;
};

/// Turns the layers into nodes, and appends the loss. Leaves out dropout that drops nothing, marks frozen batch norms,
/// and applies Optimization::PoolFirst.
Network rewrite(const Graph& graph, const Loss& loss, const PlanOptions& options);

/// How many of the first nodes a SparsePrefix could take.
size_t prefix_candidates(const Network& network);

}  // namespace convoy
