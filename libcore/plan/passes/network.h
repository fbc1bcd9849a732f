#pragma once

#include "plan/program.h"

namespace convoy {

/// An op as kernels take it: a window is a plane, and a join has two sources.
struct Node {
  std::string layer;
  Op op;
  std::vector<ValueId> sources;
  Shape input;
  Shape other;
};

/// A graph after rewriting, with its loss as the last node. Node i makes value i + 1.
using Network = std::vector<Node>;

Network rewrite(const Graph& graph, const Loss& loss, const PlanOptions& options);

/// How many of the first nodes a SparsePrefix could take.
size_t prefix_candidates(const Network& network);

}  // namespace convoy
