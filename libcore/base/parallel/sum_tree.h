#pragma once

#include <algorithm>
#include <bit>
#include <limits>
#include <span>
#include <vector>

#include "base/shape.h"

// A fixed pairwise order for summing numbered terms, so that the bits do not depend on which thread or rank holds which
// terms. A node is a range of terms whose length is a power of two and divides its start, or such a range cut short by
// the end of the terms. Its value is the sum of its two halves.

namespace convoy {

/// Stands for the number of terms while that is not known.
constexpr int64_t kEndlessTerms = std::numeric_limits<int64_t>::max();

/// Whether two nodes are the halves of one, in a tree of `count` terms.
inline bool are_halves(Range left, Range right, int64_t count) {
  return left.end == right.begin && left.begin % (2 * left.size()) == 0 &&
         (right.size() == left.size() || (right.end == count && right.size() < left.size()));
}

/// Appends a node that follows those of `nodes`, and joins all halves.
inline void append_node(std::vector<Range>& nodes, Range node, int64_t count) {
  for (; !nodes.empty() && are_halves(nodes.back(), node, count); nodes.pop_back()) node.begin = nodes.back().begin;
  nodes.push_back(node);
}

/// The largest node that starts `terms`, whose length is a power of two and at most `most`.
inline Range first_node(Range terms, int64_t most = kEndlessTerms) {
  const auto fitting = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::min(terms.size(), most))));
  return {terms.begin, terms.begin + (terms.begin == 0 ? fitting : std::min(fitting, terms.begin & -terms.begin))};
}

/// The largest nodes that tile `terms`, in order, in a tree of `count` terms.
inline std::vector<Range> tree_nodes(Range terms, int64_t count = kEndlessTerms) {
  std::vector<Range> nodes;
  for (; !terms.empty(); terms.begin = nodes.back().end) append_node(nodes, first_node(terms), count);
  return nodes;
}

/// Sums nodes, which must come in ascending order, as the tree does. A Handle refers to a partial sum. `add(left,
/// right)` must add the partial sum `right` into `left`; `right` is not used again.
template <typename Handle>
class SumTree {
 public:
  explicit SumTree(int64_t count = kEndlessTerms) : count_(count) {}

  template <typename Add>
  void push(Range node, Handle handle, Add add) {
    nodes_.push_back(node);
    handles_.push_back(handle);
    while (nodes_.size() > 1 && are_halves(nodes_.end()[-2], nodes_.back(), count_)) join_last(add);
  }

  /// Whether push() would at once add `node` to the last partial sum.
  bool would_join(Range node) const { return !nodes_.empty() && are_halves(nodes_.back(), node, count_); }

  /// Returns the handle of the total. All the terms from 0 on must have been pushed, and there must be at least one.
  template <typename Add>
  Handle finish(Add add) {
    while (nodes_.size() > 1) join_last(add);
    return handles_.front();
  }

  /// The partial sums that are not yet added together: the tree_nodes() of the terms pushed so far.
  std::span<const Range> nodes() const { return nodes_; }
  std::span<const Handle> handles() const { return handles_; }

  void clear(int64_t count = kEndlessTerms) {
    count_ = count;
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

  int64_t count_;
  std::vector<Range> nodes_;
  std::vector<Handle> handles_;
};

}  // namespace convoy
