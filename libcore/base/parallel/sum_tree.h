#pragma once

#include <algorithm>
#include <bit>
#include <span>
#include <vector>

#include "base/shape.h"

// One fixed order for a sum of numbered terms, whoever holds them. A node is a range of terms whose length is a power
// of two and divides its start, and its value is its first half's plus its second's. The total adds the largest nodes,
// from the last to the first.

namespace convoy {

/// The largest nodes that tile `terms`, in order.
inline std::vector<Range> tree_nodes(Range terms) {
  std::vector<Range> nodes;
  for (int64_t begin = terms.begin; begin < terms.end; begin = nodes.back().end) {
    const auto fitting = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(terms.end - begin)));
    nodes.push_back({begin, begin + (begin == 0 ? fitting : std::min(fitting, begin & -begin))});
  }
  return nodes;
}

/// Takes consecutive nodes, and says when to add which. `add(left, right)` adds what the second handle stands for to
/// the first, and the second is then no longer needed.
template <typename Handle>
class SumTree {
 public:
  template <typename Add>
  void push(Range node, Handle handle, Add add) {
    nodes_.push_back(node);
    handles_.push_back(handle);
    while (nodes_.size() > 1 && node.size() == nodes_.end()[-2].size() && node.end % (2 * node.size()) == 0) {
      join_last(add);
      node = nodes_.back();
    }
  }

  /// The total, once all the terms from 0 on have been pushed. There must be one.
  template <typename Add>
  Handle finish(Add add) {
    while (nodes_.size() > 1) join_last(add);
    return handles_.front();
  }

  /// What is waiting to be added: the tree_nodes() of what has been pushed.
  std::span<const Range> nodes() const { return nodes_; }
  std::span<const Handle> handles() const { return handles_; }

  void clear() {
    nodes_.clear();
    handles_.clear();
  }

 private:
  template <typename Add>
  void join_last(Add add) {
    add(handles_.end()[-2], handles_.back());
    nodes_.end()[-2].end = nodes_.back().end;
    nodes_.pop_back();
    handles_.pop_back();
  }

  std::vector<Range> nodes_;
  std::vector<Handle> handles_;
};

}  // namespace convoy
