#pragma once

#include <span>
#include <utility>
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

  /// Collective. Brings the other ranks' samples to rank 0.
  void gather(Communicator& ranks) {
    std::vector<Range> nodes(tree_.nodes().begin(), tree_.nodes().end());
    std::vector<Value> rows = std::exchange(rows_, {});
    append_on_root(ranks, nodes);
    append_on_root(ranks, rows);
    tree_.clear();
    for (size_t i = 0; i < nodes.size(); ++i) push(nodes[i], std::span(rows).subspan(i * width_, width_));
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
