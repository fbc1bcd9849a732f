#pragma once

#include <algorithm>
#include <bit>
#include <span>
#include <vector>

#include "base/shape.h"

// A fixed pairwise order for summing numbered terms, so that the bits do not depend on which thread or rank holds which
// terms. A node is a range of terms whose length is a power of two and divides its start. Its value is the sum of its
// two halves. The total adds the largest nodes, from the last to the first.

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

/// Sums consecutive nodes in the tree's order. A Handle refers to a partial sum. `add(left, right)` must add the
/// partial sum `right` into `left`; `right` is not used again.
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

  /// Returns the handle of the total. All the terms from 0 on must have been pushed, and there must be at least one.
  template <typename Add>
  Handle finish(Add add) {
    while (nodes_.size() > 1) join_last(add);
    return handles_.front();
  }

  /// The partial sums that are not yet added together: the tree_nodes() of the terms pushed so far.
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
