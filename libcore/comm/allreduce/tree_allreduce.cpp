#include "comm/allreduce/tree_allreduce.h"

#include <algorithm>

#include "comm/allreduce/reduce_buffer.h"

namespace convoy {
namespace {

// A rank's slice of a piece, which should still be in the cache when it is added.
constexpr int64_t kSliceValues = int64_t{1} << 16;
// A smaller slice is not worth a message, so small arrays are summed by the first ranks alone.
constexpr int64_t kSliceGrain = 1024;

}  // namespace

void TreeAllreduce::sum(std::span<const Range> terms, std::span<float* const> nodes, std::span<float> total) {
  all_nodes_.clear();
  first_node_ = {0};
  for (const Range own : terms) {
    for (const Range node : tree_nodes(own)) all_nodes_.push_back(node);
    first_node_.push_back(std::ssize(all_nodes_));
  }
  const int64_t piece = kSliceValues * channel_->size();
  for (int64_t first = 0; first < std::ssize(total); first += piece)
    sum_piece({first, std::min(first + piece, std::ssize(total))}, nodes, total.data());
}

int64_t TreeAllreduce::memory_bytes(int ranks, int64_t nodes, int64_t values) {
  return 4 * nodes * std::min(kSliceValues, Range{0, values}.part(0, ranks, kSliceGrain).size());
}

void TreeAllreduce::sum_piece(Range piece, std::span<float* const> nodes, float* total) {
  const int rank = channel_->rank();
  const int ranks = channel_->size();
  const auto slice_of = [&](int owner) { return piece.part(owner, ranks, kSliceGrain); };
  const Range own = slice_of(rank);
  received_.resize(std::max(received_.size(), all_nodes_.size() * own.size()));
  const auto place_of = [&](int64_t node) {
    const int64_t own_node = node - first_node_[rank];
    return own_node >= 0 && own_node < std::ssize(nodes) ? nodes[own_node] + own.begin
                                                         : received_.data() + node * own.size();
  };

  for (int distance = 1; distance < ranks; ++distance) {
    const int to = (rank + distance) % ranks;
    const int from = (rank + ranks - distance) % ranks;
    const int64_t theirs = first_node_[from + 1] - first_node_[from];
    for (int64_t i = 0; i < std::max(std::ssize(nodes), theirs); ++i) {
      const bool sends = i < std::ssize(nodes);
      trade(sends ? nodes[i] + slice_of(to).begin : nullptr, sends ? slice_of(to).size() : 0, to,
            i < theirs ? place_of(first_node_[from] + i) : nullptr, i < theirs ? own.size() : 0, from);
    }
  }

  const auto add = [&](float* left, const float* right) { add_values(left, right, own.size()); };
  tree_.clear();
  for (int64_t node = 0; node < std::ssize(all_nodes_); ++node) tree_.push(all_nodes_[node], place_of(node), add);
  if (const float* sum = tree_.finish(add); sum != total + own.begin) std::copy_n(sum, own.size(), total + own.begin);

  for (int distance = 1; distance < ranks; ++distance) {
    const int from = (rank + ranks - distance) % ranks;
    trade(total + own.begin, own.size(), (rank + distance) % ranks, total + slice_of(from).begin, slice_of(from).size(),
          from);
  }
}

void TreeAllreduce::trade(const float* sent, int64_t sent_values, int to, float* received, int64_t received_values,
                          int from) {
  transfer_.receive(std::as_writable_bytes(std::span(received, received_values)), from);
  transfer_.send(std::as_bytes(std::span(sent, sent_values)), to);
  transfer_.await();
  bytes_sent_ += 4 * sent_values;
}

}  // namespace convoy
