#pragma once

#include <span>
#include <vector>

#include "base/parallel/sum_tree.h"
#include "comm/collectives.h"

namespace convoy {

/// Sums a row of values over the samples of a data set, to the same bits however ranks share the samples.
/// `Value` has +=, and is trivially copyable.
template <typename Value>
class SampleSums {
 public:
  explicit SampleSums(size_t width) : width_(width) {}

  /// A rank's positions must be consecutive, and follow the previous rank's.
  void add(int64_t position, std::span<const Value> row) { push({position, position + 1}, row); }

  /// Collective. Sums the samples of all ranks on rank 0. A rank sends only the partial sums that it cannot yet add to
  /// each other, of which there are at most twice the logarithm of the samples.
  void gather(Communicator& ranks) {
    const TreeNeighbors neighbors(ranks);
    for (const int child : neighbors.children) {
      std::vector<Range> nodes;
      append_received(ranks, nodes, child);
      std::vector<Value> rows(nodes.size() * width_);
      ranks.receive(std::as_writable_bytes(std::span(rows)), child);
      for (size_t i = 0; i < nodes.size(); ++i) push(nodes[i], std::span(rows).subspan(i * width_, width_));
    }
    if (!neighbors.parent) return;
    send_with_length(ranks, tree_.nodes(), *neighbors.parent);
    ranks.send(std::as_bytes(std::span(rows_)), *neighbors.parent);
  }

  /// Call it on rank 0, after gather().
  std::span<const Value> totals() {
    if (!rows_.empty()) tree_.finish([this](size_t left, size_t right) { add_last_row(left, right); });
    rows_.resize(width_);
    return rows_;
  }

 private:
  void push(Range node, std::span<const Value> row) {
    rows_.insert(rows_.end(), row.begin(), row.end());
    tree_.push(node, rows_.size() - width_, [this](size_t left, size_t right) { add_last_row(left, right); });
  }

  void add_last_row(size_t left, size_t right) {
    for (size_t i = 0; i < width_; ++i) rows_[left + i] += rows_[right + i];
    rows_.resize(right);
  }

  size_t width_;
  SumTree<size_t> tree_;  // holds offsets into rows_
  std::vector<Value> rows_;
};

}  // namespace convoy
